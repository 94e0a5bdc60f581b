# What cannot change the bound on old keys, and how a recorded one travels. sql/old_keys.sql has what it means.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
$server->sql('CREATE ROLE owner LOGIN; CREATE ROLE heir; CREATE ROLE stranger');
my $bound = 'SELECT snowflake_old_keys()';
my $purge = q{WITH d AS (DELETE FROM t WHERE snowflake_timestamp(id) < now() - interval '90 days' RETURNING 1) SELECT count(*) FROM d};
my ($small, $large) = (503_316_479_999, 9_000_000_000_000);

sub create_database
{
	my ($name, $sql) = @_;
	$server->sql("CREATE DATABASE $name OWNER owner");
	return $server->sql("CREATE EXTENSION snowflake; GRANT CREATE ON SCHEMA public TO PUBLIC; $sql", $name);
}

sub copy
{
	my ($from, $to, $options) = @_;
	$server->sql("CREATE DATABASE $to");
	return $server->command_ok([ 'sh', '-c', "pg_dump $options $from | psql -Xq -v ON_ERROR_STOP=1 $to" ], "$from is copied to $to");
}

my $rows = 'INSERT INTO t SELECT FROM generate_series(1, 1000)';
create_database(by_hand => "CREATE TABLE t (id bigserial PRIMARY KEY); $rows");
is($server->sql($purge, 'by_hand'), 0, 'a purge by age spares a table that is not converted');
$server->sql("ALTER TABLE t ALTER id SET DEFAULT snowflake_id(); $rows", 'by_hand');
is($server->sql($purge, 'by_hand'), 0, 'a purge spares the old keys after a default is changed by hand');
is( $server->sql("SELECT FROM t HAVING setval(pg_get_serial_sequence('t', 'id'), max(id)) < 0; $bound, count(snowflake_timestamp(id)) FROM t",
		'by_hand'),
	"$small|1000", 'a setval to the largest key takes the time from no ID');

create_database(identity => "CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY); $rows;
	ALTER TABLE t ALTER id DROP IDENTITY; ALTER TABLE t ALTER id SET DEFAULT snowflake_id()");
is($server->sql($purge, 'identity'), 0, 'a purge spares the keys of an identity that was dropped');
create_database(one_table => q{});
$server->command_ok([ 'sh', '-c', 'pg_dump -t t identity | psql -Xq -v ON_ERROR_STOP=1 one_table' ], 'one table is copied');
is($server->sql("$purge; SELECT count(*) FROM t", 'one_table'), "0\n1000", 'and a purge spares its keys there too');

create_database(converted => "SET ROLE stranger; CREATE TABLE t (id serial PRIMARY KEY); $rows; SELECT FROM snowflake_convert('t', 'id')");
is($server->sql("$purge; SELECT to_regproc('snowflake_recorded_old_keys')", 'converted'), "0\n", 'converting a serial key records nothing');
my $convert_large = "CREATE TABLE big (id bigserial PRIMARY KEY); INSERT INTO big VALUES ($large); SELECT FROM snowflake_convert('big', 'id')";
like($server->complaint("BEGIN; SET ROLE stranger; $convert_large", 'converted'), qr/42501: .*big.id: it has keys up to $large/s,
	'larger keys take the grant');
is($server->sql("GRANT EXECUTE ON FUNCTION snowflake_set_old_keys TO heir; SET ROLE heir; $convert_large; $bound", 'converted'),
	$large, 'and are then recorded');

for my $case ([ 'shard=0 sequence=4 epoch=2020-01-01', 86_400_000 << 4 ], [ 'javascript', 1 << 32 ], [ 'twitter', 60_000 << 22 ])
{
	is($server->sql("BEGIN; SELECT FROM snowflake_set_layout('$case->[0]'); $bound + 1", 'postgres'), $case->[1], "the small keys of $case->[0]");
}
like($server->complaint(q{SELECT snowflake_set_layout(format('javascript epoch=%s', floor(extract(epoch FROM now()) - 300) * 1000))}),
	qr/22023: .*too recent.*at least a day in the past/s, q{a layout whose IDs would be small today is refused});

like(
	$server->complaint(q{CREATE TABLE events (id bigint DEFAULT snowflake_id()) PARTITION BY RANGE (id);
		SELECT snowflake_maintain_partitions('events', every => '1 month', keep => '6m')}),
	qr/22023: keep is 00:06:00.*6 months/s, 'six minutes are not taken for a keep of monthly partitions');
is($server->complaint(q{SELECT snowflake_maintain_partitions('events', every => '1 hour', keep => '6h')}), q{}, 'hourly ones may be kept for hours');

$server->sql(q{CREATE SCHEMA other; CREATE FUNCTION other.snowflake_recorded_layout() RETURNS text RETURN 'mine'});
for my $case ([ 'nosuchschema', 'nosuchext', '3F000' ], [ 'nosuchschema', 'snowflake', '3F000' ], [ 'other', 'nosuchext', '42704' ])
{
	like($server->complaint("LOAD 'snowflake'; ALTER FUNCTION $case->[0].snowflake_recorded_layout() DEPENDS ON EXTENSION $case->[1]"),
		qr/ERROR: +$case->[2]/, "the server's error comes through for $case->[0] and $case->[1]");
}
is( $server->sql(q{LOAD 'snowflake'; ALTER FUNCTION other.snowflake_recorded_layout() DEPENDS ON EXTENSION snowflake;
		SELECT count(*) FROM pg_depend WHERE deptype = 'x'}),
	1, q{and somebody else's function of that name is left to the server});

create_database(recorded => "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id()); INSERT INTO t VALUES (1), ($large);
	SELECT snowflake_set_old_keys($large)");
copy(recorded => 'whole', q{});
copy(recorded => 'schema_only', '--schema-only');
is($server->sql($bound, $_), $large, "the bound is in a dump: $_") for qw(whole schema_only);
is($server->sql("DROP EXTENSION snowflake CASCADE; CREATE EXTENSION snowflake; $bound", 'whole'), $large, 'it outlives the extension');
my $standby = $server->standby('standby');
is($standby->sql("$bound, snowflake_timestamp($large) IS NULL", 'recorded'), "$large|t", 'a standby has it');
is( $server->sql(
		q{INSERT INTO t SELECT generate_series(2, 899); SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		  SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
		  SELECT count(*), count(snowflake_timestamp(id)) FROM t}, 'recorded'),
	'900|0', 'so do parallel workers');

$server->sql(q{INSERT INTO t VALUES (snowflake_compose('2025-06-01', 5, 0))}, 'recorded');
like($server->complaint(q{SELECT snowflake_internal.raise_old_keys(snowflake_first_id('2025-07-01'))}, 'recorded'),
	qr/0A000: .* real IDs below.*public.t.id/s, q{a conversion's way to raise it stops at real IDs});
like($server->complaint("SET ROLE stranger; SELECT snowflake_internal.$_", 'recorded'), qr/42501/, "a role with no grants cannot call $_")
  for map { sprintf $_, $large + 1 } 'raise_old_keys(%s)', 'ids_at_or_below(%s)', 'set_old_keys(%s, true)';

my $record = q{CREATE FUNCTION snowflake_recorded_old_keys() RETURNS text LANGUAGE sql AS $$SELECT '9000000000000'$$};
create_database(planted => "SET ROLE stranger; $record");
is($server->sql($bound, 'planted'), $small, 'a planted record does not count');
create_database(sold => "SET ROLE owner; $record");
is($server->sql($bound, 'sold'), $large, 'one that the owner restored does');
$server->sql('ALTER DATABASE sold OWNER TO heir');
like($server->complaint('SELECT snowflake_timestamp(1)', 'sold'), qr/55000: .* no longer belongs/, 'and is not passed over under a new owner');
is($server->sql("SELECT FROM snowflake_set_old_keys($large); $bound", 'sold'), $large, 'setting it again mends that');

done_testing();
