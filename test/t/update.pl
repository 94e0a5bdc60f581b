# A fresh 1.1, an updated 1.0 and a restored 1.0 dump are the same, and keep all that 1.0 offered.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file run_command);
use Server;
use Test::More;

my $server = Server->create('main');
my $folder = $server->basedir;
$server->sql('CREATE ROLE app; CREATE ROLE owner');

sub install
{
	my ($database, $version) = @_;
	$server->sql("CREATE DATABASE $database");
	$server->sql(qq{CREATE SCHEMA "odd place"; CREATE EXTENSION snowflake SCHEMA "odd place" VERSION '$version'}, $database);
	return $database;
}

sub dump_of
{
	my ($database, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $server->connstr($database) ]);
	return $errors ? BAIL_OUT($errors) : $dump;
}

sub restore
{
	my ($source, $target) = @_;
	append_to_file("$folder/$target", dump_of($source));
	$server->sql("CREATE DATABASE $target");
	return $server->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), "$folder/$target", $target ], "$source restores");
}

# A dump for pg_upgrade has each member's definition, comment, and present and initial privileges.
sub objects
{
	my ($database) = @_;
	my $dump = dump_of($database, qw(--binary-upgrade --schema-only));
	$dump =~ s/^(--|\\|SET |UPDATE pg_catalog.pg_class|WHERE oid = |SELECT pg_catalog.binary_upgrade_(?!set_record)).*\n//mg;
	my $dumped = $server->sql(q{SELECT extversion, extconfig::regclass[], extcondition FROM pg_extension WHERE extname = 'snowflake'}, $database);
	return [ $dumped, sort grep { /\S/ } split /\n{3,}/, $dump ];
}

install(fresh => '1.1');
install(updated => '1.0');
restore(updated => 'restored');

my $surface = q{
	SELECT format('%s(%s) %s %s %s %s %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid),
	              provolatile, proparallel, proisstrict, has_function_privilege('public', oid, 'EXECUTE'))
	FROM pg_proc WHERE proname ^@ 'snowflake' AND NOT obj_description(oid, 'pg_proc') ^@ 'internal:'
	UNION ALL
	SELECT format('%s %s %s %s', relname, attnum, attname, atttypid::regtype)
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relname ^@ 'snowflake' AND relkind = 'v'};
my @released = split /\n/, $server->sql($surface, 'updated');
my %present = map { $_ => 1 } split /\n/, $server->sql($surface, 'fresh');
cmp_ok(scalar @released, '>', 40, '1.0 has functions and views');
is(join("\n", grep { !$present{$_} } @released), q{}, 'each keeps its arguments, columns and properties');

is($server->complaint('ALTER EXTENSION snowflake UPDATE', 'updated'), q{}, 'the update says nothing');
my $fresh = objects('fresh');
cmp_ok(scalar @{$fresh}, '>', 200, 'the dump shows the extension\'s members');
is_deeply(objects($_), $fresh, "$_ equals fresh") for qw(updated restored);

my $grants = q{SET search_path = "odd place";
	GRANT EXECUTE ON FUNCTION snowflake_lease, snowflake_advance TO app;
	REVOKE EXECUTE ON FUNCTION snowflake_convert FROM PUBLIC;
	REVOKE SELECT ON snowflake_leases FROM PUBLIC; GRANT SELECT ON snowflake_leases TO owner;
	CREATE VIEW public.mine AS SELECT shard, holder, name FROM snowflake_leases, snowflake_check();};
$server->sql($grants, 'fresh');
$server->sql("$grants ALTER EXTENSION snowflake UPDATE", install(granted => '1.0'));
restore(granted => 'granted_restored');
$fresh = objects('fresh');
is_deeply(objects($_), $fresh, "$_ has the user's own grants and views") for qw(granted granted_restored);

my $revoke = 'REVOKE EXECUTE ON FUNCTION "odd place".snowflake_nextval() FROM PUBLIC';
like($server->complaint("$revoke; ALTER EXTENSION snowflake UPDATE", install(revoked => '1.0')),
	qr/WARNING: .*every role may execute snowflake_id/, 'the update warns if the generator was not for every role');

install(busy => '1.0');
my $reader = $server->session('busy');
$reader->query_safe('BEGIN; TABLE "odd place".snowflake_leases');
like($server->complaint('ALTER EXTENSION snowflake UPDATE', 'busy'), qr/55P03/,
	'the update gives up, and does not make others queue behind a long transaction');
$reader->query_safe(
	q{COMMIT; CREATE TABLE t (id bigint DEFAULT "odd place".snowflake_nextval());
	  BEGIN; INSERT INTO t DEFAULT VALUES; SELECT "odd place".snowflake_timestamp(id) FROM t});
is($server->complaint('ALTER EXTENSION snowflake UPDATE', 'busy'), q{}, 'a transaction that makes IDs does not hold it up');
is($reader->query_safe('INSERT INTO t DEFAULT VALUES; COMMIT; SELECT count(DISTINCT id) FROM t'), 2, 'and goes on');
$reader->quit;

done_testing();
