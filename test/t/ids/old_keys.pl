# How a database comes to know its largest old key, and how that travels. sql/old_keys.sql has what it means.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
$server->sql('CREATE ROLE owner LOGIN; CREATE ROLE heir; CREATE ROLE stranger');
my $bound = 'SELECT snowflake_old_keys()';
my $purge = q{WITH d AS (DELETE FROM t WHERE snowflake_timestamp(id) < now() - interval '90 days' RETURNING 1) SELECT count(*) FROM d};
my $keys = q{SELECT status || ': ' || detail FROM snowflake_check() WHERE name = 'keys'};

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

create_database(by_hand => 'CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t SELECT FROM generate_series(1, 500)');
my $open = $server->session('by_hand');
is($open->query_safe("$bound IS NULL"), 't', 'a sequence that still makes the keys tells nothing');
$server->sql('ALTER TABLE t ALTER id SET DEFAULT snowflake_id(); INSERT INTO t DEFAULT VALUES', 'by_hand');
is($open->query_safe($purge), 0, 'a default that is changed by hand protects the old keys, on open connections too');
is($server->sql($bound, 'by_hand'), 500, 'up to where the sequence stopped');
$open->quit;

my $hijack = q{CREATE TABLE mine (id bigserial); SELECT FROM setval('mine_id_seq', 3::bigint << 48);
	ALTER TABLE mine ALTER id SET DEFAULT snowflake_id();};
is($server->sql("SET ROLE stranger; $hijack $bound", 'by_hand'), 500, q{a stranger's sequence takes the time from no real ID});
is($server->sql("DROP TABLE mine; SET ROLE owner; $hijack $bound", 'by_hand'), 3 << 48, q{the owner's is believed});

create_database(recorded => q{CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id()); INSERT INTO t VALUES (1), (900)});
my ($remedy) = $server->sql("SET ROLE stranger; $keys", 'recorded') =~ /^error: keys in public.t.id .* Run (.*)/;
is($remedy, 'SELECT snowflake_set_old_keys(900);', 'where nothing tells, the check gives the statement');
$server->sql($remedy, 'recorded');
like($server->sql($keys, 'recorded'), qr/^ok/, 'which settles it');

copy(recorded => 'whole', q{});
copy(recorded => 'schema_only', '--schema-only');
is($server->sql($bound, $_), 900, "the bound is in a dump: $_") for qw(whole schema_only);
is($server->sql("DROP EXTENSION snowflake CASCADE; CREATE EXTENSION snowflake; $bound", 'whole'), 900, 'it outlives the extension');
my $standby = $server->standby('standby');
is($standby->sql("$bound, snowflake_timestamp(900) IS NULL", 'recorded'), '900|t', 'a standby has it');
is($standby->sql($bound, 'by_hand'), 3 << 48, q{and reads a kept sequence's});
is( $server->sql(
		q{INSERT INTO t SELECT generate_series(2, 899); SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		  SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
		  SELECT count(*), count(snowflake_timestamp(id)) FROM t}, 'recorded'),
	'900|0', 'so do parallel workers');

$server->sql(q{INSERT INTO t VALUES (snowflake_compose('2025-06-01', 5, 0))}, 'recorded');
like($server->complaint(q{SET ROLE stranger; SELECT snowflake_internal.raise_old_keys(snowflake_first_id('2025-07-01'))}, 'recorded'),
	qr/0A000: .* real IDs below.*public.t.id/s, q{a conversion's way to raise it stops at real IDs});

my $record = q{CREATE FUNCTION snowflake_recorded_old_keys() RETURNS text LANGUAGE sql AS $$SELECT '77'$$};
create_database(planted => "SET ROLE stranger; $record");
is($server->sql($bound, 'planted'), q{}, 'a planted record does not count');
create_database(sold => "SET ROLE owner; $record");
is($server->sql($bound, 'sold'), 77, 'one that the owner restored does');
$server->sql('ALTER DATABASE sold OWNER TO heir');
like($server->complaint('SELECT snowflake_timestamp(1)', 'sold'), qr/55000: .* no longer belongs/, 'and is not passed over under a new owner');
is($server->sql("SELECT FROM snowflake_set_old_keys(77); $bound", 'sold'), 77, 'setting it again mends that');

done_testing();
