# The manual's SQL is all run, and gives the results that it shows. Its links lead somewhere, and its
# reference is complete and true.
use strict;
use warnings;
use File::Basename;
use File::Find;
use List::Util qw(uniq);
use Manual qw(check_examples blocks inline_statements);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $root = $ENV{SOURCE_DIR};
my $server = Server->create('main');

# A comment that mentions something is no test of it.
my $tests = text_under(qw(expected test/t test/lib)) =~ s/^\s*(#|--).*//mgr;

# Some pages need another server, and have a test of their own.
my %has_own_test = map { $_ => 1 } $tests =~ /^check_examples\(.*'([\w\/-]+[.]md)'/mg;

sub is_run
{
	my ($page, $block) = @_;
	return $block->{language} eq 'sql' || $block->{name} && $tests =~ /\Q$page\E/ && $tests =~ /[\s'(]\Q$block->{name}\E[\s')]/;
}

for my $page (map { s{^\Q$root\E/}{}r } glob "$root/{,docs/,clients/*/,src/*/}*.md")
{
	my @unrun = map { $_->{text} } grep { $_->{has_sql} && !is_run($page, $_) } blocks($page);
	# What looks like a statement on these two is a signature, or has a placeholder.
	push @unrun, grep { index($tests, $_) < 0 } inline_statements($page) if $page !~ /functions|performance|^src/;
	is(join("\n", @unrun), q{}, "a test runs each example of $page");
	my @broken = grep { !leads_somewhere("$root/$page", $_) } slurp_file("$root/$page") =~ /\]\(([^):]+)\)/g;
	is("@broken", q{}, "the links of $page lead somewhere");

	next if $has_own_test{$page} || !grep { $_->{language} eq 'sql' } blocks($page);
	my $name = basename($page, '.md');
	$server->sql(qq{CREATE DATABASE "$name"});
	$server->sql('CREATE EXTENSION snowflake', $name) if $name ne 'README' && $name ne 'first-ids';
	check_examples($server, $name, $page);
	$server->sql(qq{DROP DATABASE "$name"});    # with its pool, which holds for the whole server
}

sub leads_somewhere
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /#/, $link;
	my $target = $file ? dirname($page) . "/$file" : $page;
	return -e $target if !$anchor || !-e $target;
	return scalar grep { lc(tr/ /-/r =~ s/[^\w-]//gr) eq $anchor } slurp_file($target) =~ /^#+ (.*)/mg;
}

sub text_under
{
	my (@folders) = @_;
	my $text = q{};
	find(sub { $text .= slurp_file($_) if /\.(sql|cpp|h|out|pl|pm)\z/ && $File::Find::dir !~ m{src/portable} }, map { "$root/$_" } @folders);
	return $text;
}

my $reference = join q{}, map { slurp_file("$root/docs/$_.md") } qw(functions settings sqlstates);
my @names = split /\n/, $server->sql(
	q{LOAD 'snowflake';
	  SELECT name FROM pg_settings WHERE name LIKE 'snowflake.%'
	  UNION SELECT relname FROM pg_class
	  WHERE relname LIKE 'snowflake%' AND relkind = 'v' AND obj_description(oid, 'pg_class') NOT LIKE 'internal:%'});
is(join(q{ }, grep { $reference !~ /`\Q$_\E`/ } @names), q{}, 'the reference has every view and setting');

# "f(a [, b]) -> t" stands for two signatures, and "x type = default" for a default.
my %documented;
for my $signature ($reference =~ /`(snowflake_\w+\([^`]*\) -> [^`]+)`/g)
{
	my @forms = ($signature =~ s/ = [^,)]+//gr);
	@forms = map { /^(.*?) ?\[([^]]+)\](.*)/ ? ("$1$3", "$1$2$3") : $_ } @forms for 1, 2;
	$documented{s/\(, /(/r} = 1 for @forms;
}
my @functions = split /\n/, $server->sql(
	q{SELECT replace(format('%s(%s) -> %s', proname, string_agg(argument, ', ') FILTER (WHERE mode = 'i'),
	                        CASE WHEN proretset THEN 'rows of ' ELSE '' END
	                        || coalesce('(' || string_agg(argument, ', ') FILTER (WHERE mode <> 'i') || ')', prorettype::regtype::text)),
	                 'timestamp with time zone', 'timestamptz')
	  FROM pg_proc p LEFT JOIN LATERAL (
	      SELECT name || ' ' || type::regtype, coalesce(mode, 'i')
	      FROM unnest(proargnames, coalesce(proallargtypes, proargtypes), proargmodes) a(name, type, mode)) a(argument, mode) ON true
	  WHERE proname LIKE 'snowflake%' AND prokind = 'f' AND obj_description(p.oid, 'pg_proc') NOT LIKE 'internal:%'
	  GROUP BY p.oid, proname, proretset, prorettype});
cmp_ok(scalar @functions, '>', 40, 'there are functions to look for');
is(join("\n", grep { !delete $documented{$_} } @functions), q{}, 'the reference has each signature with its types');
is(join("\n", keys %documented), q{}, 'and no other');

my @shown = uniq map { (split /[|]/)[1] } split /\n/, $server->sql('\df public.*');
cmp_ok(scalar @shown, '>', 40, '\df shows functions');
is(join(q{ }, grep { $reference !~ /`(CALL )?$_\b/ } @shown), q{}, 'and none that the reference does not name');

# These need several servers, and have their examples in a guide.
my $examples = join q{}, map { $_->{text} } map { blocks("docs/$_.md") } qw(functions moving-shards clusters);
my %needs_none = map { $_ => 1 } qw(snowflake_lease snowflake_revoke_lease snowflake_remove_sealed);
my @public_names = uniq $reference =~ /^\| `(?:CALL )?(snowflake_\w+)\(/mg;
is(join(q{ }, grep { !$needs_none{$_} && $examples !~ /\b$_\(/ } @public_names), q{}, 'each function has an example');

# The SQLSTATEs in the source, by the server's own list of their names.
my $codes = slurp_file($server->config_data('--sharedir') . '/errcodes.txt');
my $source = text_under('src');
my %words = map { $_ => 1 } $source =~ /\b(ERRCODE_\w+)/g, $source =~ /\b(?:RAISE|ERRCODE =) '?([a-z_]+)/g;
my @raised = (
	(map { /^(\w{5}) +E +(\w+) *(\w*)/ && ($words{$2} || $words{$3}) ? $1 : () } split /\n/, $codes),
	(grep { $codes =~ /^$_ +E/m } $source =~ /'(\d[\dA-Z]{4})'/g),
	map { tr/', //dr } $source =~ /MAKE_SQLSTATE\(('.*?)\)/g);
my @listed = $reference =~ /^\| (\w{5}) \|/mg;
# The others are caught, compared with, or raised on a wrong call of an internal function.
my @public = uniq(grep { !/^(P0|39|42000|XX001)/ } @raised);
is(join(q{ }, sort @listed), join(q{ }, sort @public), 'the reference has each SQLSTATE once');
is(join(q{ }, grep { $tests !~ /\b$_\b/ } @listed), q{}, 'and a test expects each');

done_testing();
