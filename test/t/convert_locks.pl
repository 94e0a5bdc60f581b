# A conversion waits for the application, and not the other way round.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum_naptime = 1s', 'deadlock_timeout = 500ms' ]);
my $online = q{SELECT statement FROM snowflake_convert_online('{parent.id}'};
my $in_place = q{SELECT count(*) > 0 FROM snowflake_convert('parent', 'id')};

sub start_over
{
	$server->sql(
		q{DROP TABLE IF EXISTS parent, child;
		  CREATE TABLE parent (id serial PRIMARY KEY, n integer) WITH (autovacuum_enabled = off);
		  CREATE TABLE child (parent_id integer REFERENCES parent, n integer) WITH (autovacuum_enabled = off);
		  INSERT INTO parent (n) SELECT generate_series(1, 9000);
		  INSERT INTO child TABLE parent});
	return split /\n/, $server->sql("$online)");
}

sub open_transaction
{
	my ($sql, $level) = @_;
	my $session = $server->session;
	$session->{pid} = $session->query_safe('SELECT pg_backend_pid()');
	$session->query_safe('BEGIN ' . ($level // q{}) . "; $sql");
	return $session;
}

sub await_blocked_by
{
	my ($session) = @_;
	return $server->wait_for("SELECT count(*) > 0 FROM pg_stat_activity WHERE $session->{pid} = ANY (pg_blocking_pids(pid))");
}

sub run_before
{
	my ($pattern, @steps) = @_;
	$server->sql(shift @steps) while $steps[0] !~ $pattern;
	return @steps;
}

my $write = q{SET lock_timeout = 1; INSERT INTO parent DEFAULT VALUES; INSERT INTO child DEFAULT VALUES};

# The second reader comes after the conversion has seen who holds the table.
for my $way ('in place', 'online')
{
	my @steps = start_over();
	my ($step) = $way eq 'online' ? run_before(qr/_swap/, @steps) : $in_place;
	my $first = open_transaction('SELECT count(*) FROM child');
	my $finish = $server->launch($step);
	await_blocked_by($first);
	is($server->complaint($write), q{}, "$way: a long transaction holds up no writer");
	my $latecomer = open_transaction('SELECT count(*) FROM child');
	$first->quit;
	await_blocked_by($latecomer);
	my ($count) = $latecomer->query('SELECT count(*) FROM parent');
	$latecomer->quit;
	my (undef, $said) = $finish->();
	ok($count eq '9001' && $said !~ /ERROR/, "$way: no deadlock with one that reads the child and then the parent");
	like($said, qr/waiting for process $first->{pid}, to go on with child/, "$way: it says whom it waits for");
}

my @steps = start_over();
my $reader = open_transaction('SELECT count(*) FROM child');
like($server->complaint("SET lock_timeout = 20; $in_place"), qr/ERROR:  55P03/, 'lock_timeout ends the wait');
$reader->quit;

$server->sql(
	q{ALTER TABLE child SET (autovacuum_enabled = on, autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
	  UPDATE child SET n = n; UPDATE child SET n = n; UPDATE child SET n = n});
$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_progress_vacuum WHERE relid = 'child'::regclass});
my $finish = $server->launch(shift @steps);
$server->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'child'::regclass});
is($server->complaint($write), q{}, 'a wait for autovacuum holds up no writer');
like(($finish->())[1], qr/\A(?!.*ERROR).*waiting for autovacuum process/s, 'autovacuum is named, and yields');
$server->sql('ALTER TABLE child SET (autovacuum_enabled = off)');

@steps = run_before(qr/_fill..public.parent/, @steps);
my $locker = open_transaction('SELECT FROM parent WHERE id = 8000 FOR UPDATE');
my $snapshot = open_transaction('SELECT', 'ISOLATION LEVEL REPEATABLE READ');
$finish = $server->launch(shift @steps);
$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE query ~ '^snowflake: filling parent: \d+ rows done.* s left'});
$server->wait_for(q{SELECT to_jsonb(p)::text !~ 'null' FROM parent p WHERE id = 7999});
my ($updated) = $locker->query('UPDATE parent SET n = 0 WHERE id = 7999 RETURNING id');
is($updated, 7999, 'the back-fill holds no row while it waits for another');
$locker->quit;
await_blocked_by($snapshot);
$snapshot->quit;
like(($finish->())[1], qr/filling parent: 9001 rows done, 100%.*waiting for process $snapshot->{pid}/s,
	'it reports its progress, and outlasts a snapshot that would not see its work');

@steps = run_before(qr/_announce/, @steps);
$snapshot = open_transaction('SELECT', 'ISOLATION LEVEL REPEATABLE READ');
like($server->complaint($steps[0]), qr/waiting for process $snapshot->{pid}/, 'an index build names an old snapshot');
$snapshot->quit;

for my $script ("$online) \\gexec", $in_place)
{
	start_over();
	$server->sql('CREATE INDEX ON child (n)');
	my $stop = $server->load(4, <<'SQL');
\set n 1000 * :client_id + random(1, 1000)
BEGIN;
\if :n % 2 = 0
UPDATE parent SET n = n WHERE id = :n;
UPDATE child SET parent_id = :n WHERE n = :n;
\else
UPDATE child SET parent_id = :n WHERE n = :n;
UPDATE parent SET n = n WHERE id = :n;
\endif
COMMIT;
\sleep 1 ms
SQL
	unlike($server->complaint($script), qr/ERROR/, 'a conversion ends under writers that lock in both orders');
	is($stop->(), q{}, 'none of them fails');
}
is($server->sql('SELECT sum(deadlocks) FROM pg_stat_database'), 0, 'there was no deadlock');

done_testing();
