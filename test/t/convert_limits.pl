# What the manual says that an application can meet during an online conversion, and that it ends.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum = off', 'client_min_messages = error' ]);
my $online = q{SELECT statement FROM snowflake_convert_online('{orders.id}')};
# The oldest index is written first, so the gate holds an insert that has just looked for a conflict.
$server->sql(
	q{CREATE TABLE orders (id serial, gate integer);
	  CREATE FUNCTION pass(integer) RETURNS boolean IMMUTABLE STRICT LANGUAGE sql
	      AS 'SELECT pg_advisory_xact_lock_shared($1) IS NULL';
	  CREATE INDEX ON orders (pass(gate));
	  ALTER TABLE orders ADD PRIMARY KEY (id);
	  CREATE TABLE ranks (order_id integer UNIQUE DEFERRABLE INITIALLY DEFERRED REFERENCES orders);
	  INSERT INTO orders (id) VALUES (1), (2);
	  INSERT INTO ranks VALUES (1), (2)});

sub race_to_insert
{
	my ($id) = @_;
	my $rival = $server->session;
	$rival->query_safe('SELECT pg_advisory_lock(1)');
	my $finish = $server->launch("INSERT INTO orders (id, gate) VALUES ($id, 1) ON CONFLICT (id) DO NOTHING");
	$server->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
	$rival->query_safe("INSERT INTO orders (id) VALUES ($id) ON CONFLICT (id) DO NOTHING");
	$rival->quit;
	return ($finish->())[1];
}

my $exchange = 'UPDATE ranks SET order_id = 3 - order_id';
is(race_to_insert(10) . $server->complaint($exchange), q{}, 'before, racing upserts and a deferred check pass');

my $standby = $server->standby('standby', conf => ['hot_standby_feedback = on']);
$server->wait_for_catchup($standby, 'replay', $server->lsn('flush'));
my $reader = $standby->session;
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
$server->wait_for('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');

$server->sql("$online WHERE statement ~ 'ADD COLUMN' \\gexec");
my $writer = $server->session;
$writer->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
my $fill = $server->launch($server->sql("$online WHERE statement ~ '_fill..public.orders'"));
$server->wait_for(q{SELECT (to_jsonb(o) - 'gate')::text !~ 'null' FROM orders o WHERE id = 1});
$writer->query('UPDATE orders SET gate = NULL WHERE id = 1');
like($writer->{stderr}, qr/40001/, 'an old snapshot cannot update a row that the back-fill wrote');
$writer->quit;
$fill->();

$server->sql("$online WHERE statement !~ '_swap|_finish' \\gexec");
like(race_to_insert(11), qr/23505: .*snowflake_new_/, 'with the new indexes, one of two racing upserts fails');
like($server->complaint($exchange), qr/23505: .*snowflake_new_/, 'and a deferrable constraint is checked at once');

$server->sql("$online \\gexec");
is(race_to_insert(12) . $server->complaint($exchange), q{}, 'afterwards both pass again');

$server->wait_for_catchup($standby, 'replay', $server->lsn('flush'));
my $counts = 'SELECT count(*), count(id) FROM orders WHERE gate IS NULL';
is($reader->query_safe($counts), '3|0', q{a standby's snapshot from before the back-fill sees nulls});
is($reader->query_safe("COMMIT; $counts"), '5|5', 'and its next one the keys');
$reader->quit;

done_testing();
