# Runs a page's SQL examples in order, on one connection, and checks the results that it shows:
#
# - A text block right after an sql block is its output. Spaces and rules do not count, and ... is
#   anything.
# - A statement that ends in "-- gives VALUE" gives that one value.
#
# An example that needs a test of its own has a line <!-- example: NAME --> above its block.
package Manual;

use strict;
use warnings;
use Carp;
use Exporter 'import';
use IPC::Run;
use List::Util qw(pairs);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

our @EXPORT_OK = qw(check_examples blocks example inline_statements);

my $fenced = qr/^ *```(\w*)\n(.*?)^ *```\n/ms;
my $verb = qr/(?:SELECT|WITH|INSERT|UPDATE|DELETE|CALL|CREATE|ALTER|DROP|GRANT|REVOKE|LOAD|BEGIN|SET)\b/;

# Each has a language, a text, the name in its marker, and whether it is SQL or hands some to psql.
sub blocks
{
	my ($page) = @_;
	my $text = slurp_file("$ENV{SOURCE_DIR}/$page");
	my @blocks;
	while ($text =~ /(?:^ *<!-- example: (\S+) -->\n+)?$fenced/mg)
	{
		my ($name, $language, $body) = ($1, $2, $3);
		my $has_sql = $language =~ /sql/i || $body =~ /\A *$verb|-c '$verb/;
		push @blocks, { language => $language, text => $body, name => $name // q{}, has_sql => $has_sql };
	}
	return @blocks;
}

sub example
{
	my ($page, $name) = @_;
	my ($block) = grep { $_->{name} eq $name } blocks($page);
	return $block->{text} // croak "$page has no example called $name";
}

# The whole statements within sentences: not a command's bare name, a SET with no value, or one with "...".
sub inline_statements
{
	my ($page) = @_;
	my @spans = map { s/\s+/ /gr } (slurp_file("$ENV{SOURCE_DIR}/$page") =~ s/$fenced//gr) =~ /`([^`]+)`/g;
	return grep { /^$verb.*[a-z;]/ && !/[.]{3}|^SET [^=]*\z/ } @spans;
}

sub squeezed
{
	my ($text) = @_;
	return $text =~ s/^ *-[-+]*$//mgr =~ s/\s+//gr;
}

sub check_examples
{
	my ($server, $database, $page) = @_;
	my $text = slurp_file("$ENV{SOURCE_DIR}/$page");
	my @blocks = $text =~ /^ *```sql\n(.*?)^ *```\n(?:\n? *```text\n(.*?)^ *```)?/msg;
	my @queries = map { ("$_;\n", undef) } $text =~ /^ +query: \|\n(.*)/mg;
	my ($script, @examples) = (q{});
	for my $pair (pairs(@blocks, @queries))
	{
		my ($sql, $shown) = @{$pair};
		push @examples, { sql => $sql, shown => $shown, values => [ $sql =~ /; +-- gives (.*)/g ] };
		$script .= $sql =~ s/; +-- gives .*/;\n\\echo <value>/gr . "\\echo <block>\n";
	}
	return if !@examples;

	local $ENV{PGTZ} = 'UTC';
	my $has_run = IPC::Run::run([ qw(psql -Xq -v ON_ERROR_STOP=1 -P footer=off -d), $server->connstr($database) ],
		'<', \$script, '>', \my $output, '2>', \my $messages);
	ok($has_run, "the examples of $page run") or return diag $messages;

	my @outputs = split /^<block>\n/m, $output, -1;
	for my $example (@examples)
	{
		my $got = shift @outputs;
		my $name = "$page shows the result of " . ($example->{sql} =~ /(.*)\s*\z/)[0];
		is_deeply([ $got =~ /^ *(.*?) *\n\n<value>$/mg ], $example->{values}, $name) if @{ $example->{values} };
		next if !defined $example->{shown};
		my $pattern = join '.*', map { quotemeta } split /[.]{3}/, squeezed($example->{shown}), -1;
		like(squeezed($got =~ s/^<value>\n//mgr), qr/\A$pattern\z/, $name) or diag $got;
	}
	return;
}

1;
