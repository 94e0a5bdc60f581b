# A conversion waits for the application, and not the other way round.
use strict;
use warnings;
use List::Util qw(uniq);
use Online qw(run_before start_step);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum_naptime = 1s', 'deadlock_timeout = 500ms', 'log_min_messages = notice' ]);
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
	return Server::wait_until("it waits for $session->{pid}", sub {
		$server->log_contains("waiting for process $session->{pid},");
	});
}

my $write = q{SET lock_timeout = 1; INSERT INTO parent DEFAULT VALUES; INSERT INTO child DEFAULT VALUES};

# The second reader comes after the conversion has seen who holds the table.
for my $way ('in place', 'online')
{
	my @steps = start_over();
	my ($step) = $way eq 'online' ? run_before($server, qr/_swap/, @steps) : $in_place;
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
	like($said, qr/waiting for process $first->{pid}, to go on with (public.)?child/, "$way: it says whom it waits for");
}

my @steps = start_over();
my $reader = open_transaction('SELECT count(*) FROM child');
like($server->complaint("SET lock_timeout = 20; $in_place"), qr/ERROR:  55P03/, 'lock_timeout ends the wait');
$reader->quit;

$server->sql(
	q{ALTER TABLE child SET (autovacuum_enabled = on, autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1);
	  UPDATE child SET n = n; UPDATE child SET n = n; UPDATE child SET n = n});
$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_progress_vacuum WHERE relid = 'child'::regclass});
my $finish = start_step($server, (grep { /_watch.*child/ } @steps)[0], 'watch', 'deadlock_timeout=3s');
$server->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'child'::regclass});
is($server->complaint($write), q{}, 'a wait for autovacuum holds up no writer');
like(($finish->())[1], qr/\A(?!.*ERROR).*waiting for autovacuum process/s, 'autovacuum is named, and yields');
$server->sql('ALTER TABLE child SET (autovacuum_enabled = off)');

# Replaying a row takes this conversion 30 ms.
start_over();
$server->sql(
	q{CREATE FUNCTION slow(bigint) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS
		  $$BEGIN IF current_setting('application_name') = 'slow' THEN PERFORM pg_sleep(0.03); END IF; RETURN true; END$$;
	  ALTER TABLE child ADD CHECK (slow(parent_id))});
@steps = run_before($server, qr/_copy.*child/, split /\n/, $server->sql("$online)"));
$finish = start_step($server, $steps[0] =~ s/ 0::/ 1000::/r, 'slow');
$server->wait_for(q{SELECT true FROM pg_stat_activity WHERE query ~ '^snowflake: copying child: \d+ rows done, \d+%, about \d+ s left'
	AND wait_event = 'PgSleep'});
is($server->complaint("$write; BEGIN; LOCK child; COMMIT"), q{}, 'a throttled copy shows its progress, and rests with no lock');
$server->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'slow'});
$finish->();
like($server->complaint($steps[0]), qr/copying child: 8\d{3} rows done, 100%/, 'it resumes where it was');

# Each write waits for the round that replays the one before, so that rounds neither shrink nor grow.
my ($swap) = run_before($server, qr/_swap/, @steps);
my $writer = $server->session;
$server->sql(
	q{CREATE OR REPLACE FUNCTION slow(bigint) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$BEGIN
		  IF current_setting('application_name') = 'slow' THEN
			  PERFORM pg_sleep(0.06), pg_advisory_lock($1), pg_advisory_unlock($1);
		  END IF; RETURN true; END$$});
$writer->query_safe('SET lock_timeout = 1; SELECT pg_advisory_lock(1); UPDATE child SET n = n WHERE n = 1');
$finish = start_step($server, $swap, 'slow');
for my $n (1 .. 5)
{
	$server->wait_for("SELECT true FROM pg_locks WHERE (locktype, objid, granted) = ('advisory', $n, false)");
	$writer->query_safe("SELECT pg_advisory_lock($n + 1); UPDATE child SET n = n WHERE n = $n + 1; SELECT pg_advisory_unlock($n)");
}
ok($server->log_contains('writes arrive faster'), 'under writers that outrun it, it says so, and takes no lock');
$writer->quit;
unlike(($finish->())[1], qr/ERROR/, 'it swaps in a lull');

# Each round sets off writes for the next. Under the locks, the first try to replay them is slow.
start_over();
$server->sql(<<'SQL');
CREATE SEQUENCE tries;
CREATE FUNCTION echo() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	IF current_setting('application_name') <> 'echo' OR current_setting('test.nested', true) = 'on' THEN RETURN true; END IF;
	IF EXISTS (SELECT FROM pg_locks WHERE (relation, mode) = ('public.child'::regclass, 'AccessExclusiveLock')) THEN
		RAISE NOTICE 'last round in %', pg_current_xact_id();
		IF nextval('public.tries') = 1 THEN PERFORM pg_sleep(0.1); END IF;
	ELSE
		SET LOCAL test.nested = on;
		UPDATE public.parent SET n = n WHERE id = 1;
		UPDATE public.child SET n = n WHERE n = 1;
	END IF;
	RETURN true;
END$$;
CREATE INDEX ON child (n);
ALTER TABLE parent ADD CHECK (CASE id WHEN 1 THEN echo() END);
SQL
($swap) = run_before($server, qr/_swap/, split /\n/, $server->sql("$online)"));
$server->sql('UPDATE parent SET n = n WHERE id = 1');
my (undef, $said) = start_step($server, $swap, 'echo')->();
ok($said !~ /ERROR/ && uniq($said =~ /last round in (\d+)/g) > 1, 'it lets go of its locks if the last round takes too long');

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
