# Runs a page's SQL examples in order, on one connection, and checks the results that it shows:
#
# - A text block right after an sql block is its output. Spaces and rules do not count, and ... is
#   anything.
# - A statement that ends in "-- gives VALUE" gives that one value.
package Manual;

use strict;
use warnings;
use Exporter 'import';
use IPC::Run;
use List::Util qw(pairs);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

our @EXPORT_OK = qw(check_examples);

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
