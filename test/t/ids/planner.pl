# What the planner's part needs a new connection for, or two, or another extension.
# Needs: postgresql-MAJOR-hypopg
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => ['autovacuum = off']);
$server->sql(
	q{CREATE TABLE events (id bigint PRIMARY KEY);
	  INSERT INTO events SELECT snowflake_compose(t, 0, 0)
	  FROM generate_series(timestamptz '2025-01-01Z', '2025-01-31Z', '5 min') t;
	  CREATE VIEW timed AS SELECT id, snowflake_timestamp(id) AS created_at FROM events;
	  CREATE TABLE unindexed AS TABLE events;
	  ANALYZE});

my $late = q{'2025-01-30 23:00Z'};
like($server->sql("EXPLAIN $_"), qr/Index Cond: [(]+id >=/, "in a connection's first statement: $_")
  for "SELECT * FROM timed WHERE created_at > $late",
  "SELECT * FROM events, snowflake_decode(id) WHERE created_at > $late",
  "DELETE FROM events WHERE snowflake_between(id, (SELECT timestamptz $late), now())";
unlike($server->sql("SET snowflake.rewrite_time_queries = off; EXPLAIN SELECT * FROM timed WHERE created_at > $late"),
	qr/Index Cond/, 'the setting holds if it was made before the library loaded');

my $in_parallel = 'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;';
my $count = "SELECT count(*) FROM unindexed WHERE snowflake_timestamp(id) > timestamp $late AT TIME ZONE 'UTC'";
like($server->sql("$in_parallel EXPLAIN $count"), qr/Parallel Seq Scan.*snowflake_min_id/s, 'bounds are parallel safe');
is($server->sql("$in_parallel $count"), 12, 'and workers agree');

# In longlife, the same IDs are twice as far from the epoch.
my $session = $server->session;
$session->query_safe(
	"SET plan_cache_mode = force_generic_plan; PREPARE late AS SELECT count(*) FROM timed WHERE created_at > $late");
is($session->query_safe('EXECUTE late'), 12, 'a plan is kept');
$server->sql(q{SELECT snowflake_set_layout('longlife')});
is($session->query_safe('EXECUTE late'), 4326, 'it follows a change of the layout');

$session->query_safe(
	q{SET client_min_messages = error; DROP EXTENSION snowflake CASCADE;
	  CREATE SCHEMA other; CREATE EXTENSION snowflake SCHEMA other;
	  ALTER SCHEMA other RENAME TO renamed});
like(
	$session->query_safe("EXPLAIN SELECT * FROM events WHERE renamed.snowflake_timestamp(id) > $late"),
	qr/Index Cond: [(]+id >= renamed.snowflake_min_id/,
	'the extension may be made again, in a schema that is renamed and not on the path');
$session->quit;

$server->sql('CREATE DATABASE loads');
$server->sql(
	q{CREATE EXTENSION snowflake; SELECT snowflake_nextval();
	  CREATE TABLE ours (id bigint DEFAULT snowflake_nextval(), n integer);
	  CREATE TABLE theirs (id bigserial, n integer)}, 'loads');
my %wal = map {
	$_ => $server->sql(
		qq{SELECT pg_current_wal_insert_lsn() AS start \\gset
		   COPY $_ (n) FROM PROGRAM 'seq 20000';
		   SELECT pg_current_wal_insert_lsn() - :'start'}, 'loads')
} qw(ours theirs);
cmp_ok($wal{ours}, '<=', $wal{theirs}, q{a connection's first COPY writes no more WAL than with bigserial});

SKIP:
{
	skip 'HypoPG is not installed for this server', 2
	  unless $server->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'hypopg'});
	$server->sql('CREATE EXTENSION hypopg');
	for my $first (qw(hypopg snowflake))
	{
		like(
			$server->sql(
				qq{LOAD '$first'; SELECT FROM hypopg_create_index('CREATE INDEX ON unindexed (id)');
				   EXPLAIN SELECT * FROM unindexed WHERE renamed.snowflake_timestamp(id) > $late}),
			qr/btree_unindexed_id/,
			"another extension's hook works with ours, with $first loaded first");
	}
}

done_testing();
