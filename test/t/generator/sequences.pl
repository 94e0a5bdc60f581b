# What people do to every sequence of a database, and to the extension itself, repeats and stops no ID.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0');
$server->sql('CREATE ROLE app; CREATE ROLE owner');
my $behind = 0;

sub create_database
{
	my ($name, $sql) = @_;
	$server->sql("CREATE DATABASE $name OWNER owner");
	return $server->sql("CREATE EXTENSION snowflake; SELECT FROM snowflake_set_layout('twitter'); $sql", $name);
}

sub crash_behind
{
	$server->crash;
	$server->set_clock(sprintf '%+d', $behind -= 30);
	return $server->start;
}

sub is_on_time
{
	my ($database, $name) = @_;
	return is($server->sql(q{SELECT snowflake_timestamp(snowflake_id()) < clock_timestamp() + '10 s'}, $database), 't', $name);
}

sub set_all
{
	my ($value) = @_;
	return qq{SELECT count(setval(s, $value)) FROM pg_sequences, to_regclass(format('%I.%I', schemaname, sequencename)) s
	          WHERE has_sequence_privilege(s, 'UPDATE');};
}

my $grant = 'GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app;';
my $year_2059 = 2_820_000_000_000;
create_database(granted => "$grant SET ROLE app;" . set_all($year_2059));
is_on_time(granted => 'a grantee sets them to 2059 before the first ID');
is($server->sql('SET ROLE app;' . set_all($year_2059), 'granted'), 4, 'and after it');
is_on_time($_, "which changes no ID in $_") for qw(granted postgres);
$server->sql(q{SET ROLE app; SELECT setval('snowflake_dumped_layout', 1),
	setval('snowflake_dumped_horizon', (extract(epoch FROM now()) * 1000)::bigint + 1800000)}, 'granted');
is_on_time(granted => 'nor do values that a dump could have');

for my $margin (1000, 1_000_000)
{
	create_database("bumped_$margin" => set_all("coalesce(last_value, 0) + $margin"));
	is_on_time("bumped_$margin", "a script adds $margin to every sequence before the first ID");
	$server->sql(set_all("coalesce(last_value, 0) + $margin"), "bumped_$margin");
	is_on_time("bumped_$margin", 'and after it');
	is($server->sql(q{SELECT count(*) FROM snowflake_check() WHERE status <> 'ok'}, "bumped_$margin"), 0, 'the check is content');
}

my $ahead = q{(extract(epoch FROM now() + '29 days') * 1000)::bigint};
for my $way ([ old => "'snowflake_dumped_horizon', $ahead" ], [ new => "'snowflake_internal.dumped_horizon', $ahead << 19" ])
{
	create_database("$way->[0]_dump" => "SELECT snowflake_id(); SET ROLE owner; SELECT setval($way->[1])");
	like($server->complaint('SELECT snowflake_id()', "$way->[0]_dump"),
		qr/55S01: the clock is 29.0 days behind the restored horizon/, "an owner sets the $way->[0] dumped horizon 29 days ahead");
	is_on_time(postgres => 'and no other database follows');
}

$server->sql('CREATE DATABASE by_default');
is( $server->sql(
		q{ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app, PUBLIC; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
		  ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app; CREATE EXTENSION snowflake; SET ROLE app;
		  SELECT has_schema_privilege('snowflake_internal', 'CREATE'), has_sequence_privilege('snowflake_internal.horizon', 'UPDATE'),
		         has_function_privilege('snowflake_internal.largest_key'::regproc, 'EXECUTE')}, 'by_default'),
	'f|f|f', 'default privileges open nothing internal');
like(
	$server->sql(
		q{GRANT ALL ON ALL SEQUENCES IN SCHEMA snowflake_internal TO app;
		  SELECT status, detail FROM snowflake_check() WHERE name = 'rights'}, 'by_default'),
	qr/^error\|.* REVOKE .* FROM app;/, 'the check finds a grant that names the internal schema');

my $id = $server->next_id('granted');
$server->sql('SET ROLE app;' . set_all(1) . 'RESET ROLE; CREATE TABLE flushed ()', 'granted');
$server->sql('CREATE DATABASE granted_copy');
$server->command_ok([ 'sh', '-c', 'pg_dump granted | psql -Xq -v ON_ERROR_STOP=1 granted_copy' ], 'a grantee lowers them, and a dump is taken');
crash_behind();
cmp_ok($server->sql('SELECT snowflake_id_bound()', 'granted'), '>=', $id, 'the bound on IDs knows those from before a crash');
$server->issues_above($id, 'IDs go on above the old ones after a crash', 'granted');
is( $server->sql(
		q{SELECT max(id) AS id FROM snowflake_nextval_batch(3000) id \gset
		  SELECT bound >= :id, snowflake_timestamp(bound) = snowflake_timestamp(:id) FROM snowflake_id_bound() bound}, 'granted'),
	't|t', 'and is in the tick of the latest');
crash_behind();
$server->issues_above($id, 'and in the copy', 'granted_copy');

# These lose the horizon, and keep the rows.
my $table = 'CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id()); INSERT INTO t DEFAULT VALUES RETURNING id';
$id = create_database(dropped => $table);
create_database(some_tables => q{});
$server->command_ok([ 'sh', '-c', 'pg_dump -t t dropped | psql -Xq -v ON_ERROR_STOP=1 some_tables' ], 'one table is copied');
$server->sql('DROP EXTENSION snowflake CASCADE; CREATE EXTENSION snowflake; ALTER TABLE t ALTER id SET DEFAULT snowflake_id()', 'dropped');
is($server->sql(q{SELECT snowflake_current_layout() = 'twitter'}, 'dropped'), 't', 'the layout outlives DROP EXTENSION');
for my $database (qw(dropped some_tables))
{
	crash_behind();
	$server->issues_above($id, "the first ID is above the stored keys: $database", $database);
}

$server->sql('CREATE DATABASE other_layout');
$server->sql('CREATE EXTENSION snowflake', 'other_layout');
$server->command_ok([ 'sh', '-c', 'pg_dump -t t dropped | psql -Xq -v ON_ERROR_STOP=1 other_layout' ], 'and into another layout');
like($server->sql(q{SET ROLE app; SELECT status, detail FROM snowflake_check() WHERE name = 'keys'}, 'other_layout'),
	qr/^error\|keys lie above the horizon in public.t.id, and read as late as 203\d.*another layout/, 'the check finds keys from the future');

# The schema that the extension takes for its own.
$server->sql('CREATE DATABASE prepared');
for my $case (
	[ 'AUTHORIZATION owner', 'no superuser' ],
	[ 'CREATE TABLE t ()', 'holds table' ],
	[ '; GRANT CREATE ON SCHEMA snowflake_internal TO app', 'Other roles' ])
{
	like($server->complaint("BEGIN; CREATE SCHEMA snowflake_internal $case->[0]; CREATE EXTENSION snowflake", 'prepared'),
		qr/42P06: .*$case->[1]/s, "a schema is refused: $case->[1]");
}
like($server->complaint('BEGIN; CREATE SCHEMA snowflake_internal; CREATE EXTENSION snowflake SCHEMA snowflake_internal', 'prepared'),
	qr/42P06/, q{and so is making it the user's});
like($server->sql('CREATE SCHEMA snowflake_internal; CREATE EXTENSION snowflake; SELECT snowflake_id()', 'prepared'),
	qr/^\d+\z/, q{an empty one of a superuser's is taken over});
is($server->sql(q{DROP EXTENSION snowflake; SELECT to_regnamespace('snowflake_internal')}, 'prepared'), q{}, 'and goes with the extension');
like($server->complaint("CREATE EXTENSION snowflake VERSION '$_'", 'prepared'), qr/no installation script/, "$_ cannot be installed")
  for qw(1.0 1.1 1.2);

done_testing();
