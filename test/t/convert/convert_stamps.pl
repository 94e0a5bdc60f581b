# A copy's rows get the transaction IDs of the table's, by writes that no rollback undoes.
use strict;
use warnings;
use Online qw(online steps_of run_before start_step digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);

# A session named `held` waits for an advisory lock: at a row of `second` in a round, or as its swap commits.
# It polls, to escape the swap's lock_timeout.
$server->sql(<<'SQL');
CREATE FUNCTION hold() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	WHILE current_setting('application_name') = 'held' AND NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.01); END LOOP;
	RETURN true;
END$$;
CREATE TABLE audit (n integer);
CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM public.hold(); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit();
CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.audit DEFAULT VALUES; END';
CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('ALTER SEQUENCE') EXECUTE FUNCTION audit();
CREATE FUNCTION echo() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	IF current_setting('test.echo', true) = 'on' AND (current_setting('test.echo_always', true) = 'on' OR NOT EXISTS (
			SELECT FROM pg_locks WHERE (relation, mode) = ('public.first'::regclass, 'AccessExclusiveLock'))) THEN
		SET LOCAL test.echo = nested;
		UPDATE public.first SET n = n + 1 WHERE id = 1;
		SET LOCAL test.echo = on;
	END IF;
	RETURN true;
END$$;
SQL
my $keys = q{'{first.id}'};
my $rows = 'SELECT ' . digest(qw(first second));
my $stage = q{SELECT snowflake_internal.online_stage('first', '{}')};

# Returns the steps from that one on.
sub start_over
{
	my ($pattern, $count) = @_;
	$server->sql(
		q{DROP TABLE IF EXISTS first, second;
		  CREATE TABLE first (id serial PRIMARY KEY CHECK (CASE id WHEN 1 THEN echo() END), n integer);
		  CREATE TABLE second (first_id integer REFERENCES first CHECK (CASE first_id WHEN 1 THEN hold() END), body text);
		  ALTER TABLE second ALTER body SET STORAGE EXTERNAL;
		  INSERT INTO first (n) SELECT generate_series(1, } . ($count // 600) . q{);
		  INSERT INTO second SELECT id, repeat('x', id / 500 * 5000) FROM first WHERE id <= 600});
	return run_before($server, $pattern, steps_of($server, $keys));
}

sub snapshot
{
	my $session = $server->session;
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	return $session;
}

# Returns once the step waits: with the session that holds it up, and a function that waits for its end.
sub held
{
	my ($step, @settings) = @_;
	my $holder = $server->session;
	$holder->query_safe('SELECT pg_advisory_lock(1)');
	my $finish = start_step($server, $step, 'held', @settings);
	$server->wait_for(q{SELECT true FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND backend_xid IS NOT NULL});
	return ($holder, $finish);
}

sub cancel
{
	my ($holder, $finish) = @_;
	$server->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'held'});
	$finish->();
	return $holder->quit;
}

sub crash
{
	my ($holder, $finish) = @_;
	$server->sql('CHECKPOINT');
	$server->crash;
	$finish->();
	eval { $holder->quit; 1 } or note 'the session was gone';
	return $server->start;
}

sub is_converted
{
	my ($expected, $name) = @_;
	return is(damage($server) . $server->complaint('VACUUM FREEZE') . damage($server) . leftovers($server)
		  . $server->sql("$rows, (SELECT pg_typeof(min(id)) FROM first)"), "$expected|bigint", $name);
}

for my $fault ([ 'a cancel', \&cancel ], [ 'a crash', \&crash ])
{
	my ($name, $strike) = @{$fault};

	# The last round has a write to replay, which the round before it made.
	my ($swap) = start_over(qr/_swap/);
	$server->sql('UPDATE first SET n = 0 WHERE id = 1');
	my @held = held($swap, 'test.echo=on');
	$strike->(@held);
	is($server->sql($stage), 'void', "$name as the swap commits voids the copy");
	like($server->complaint($swap), qr/55000: cannot swap/, 'which is not swapped in');
	my $expected = $server->sql($rows);
	$server->sql(online($keys) . ' \gexec');
	is_converted($expected, 'it is made again, with every row');

	# This round has more stamps for the first table than it may keep.
	($swap) = start_over(qr/_swap/, 40_000);
	$server->sql(q{UPDATE first SET n = 0; UPDATE second SET body = 'y'});
	@held = held($swap, 'maintenance_work_mem=1024');
	is($server->sql($stage), 'swap', 'a round that has stamped and still runs does not look void');
	$strike->(@held);
	is($server->sql($stage), 'void', "$name in that round voids the copy");
	$expected = $server->sql($rows);
	$server->sql(online($keys) . ' \gexec');
	is_converted($expected, 'it is made again, with every row');
}

my ($swap) = start_over(qr/_swap/);
$server->sql(q{UPDATE first SET n = 0; UPDATE second SET body = 'y'});
cancel(held($swap));
my $expected = $server->sql($rows);
is($server->complaint($swap), q{}, 'a cancel before the stamps leaves the copies fit for a swap');
is_converted($expected, 'with every row');

($swap) = start_over(qr/_swap/);
$server->sql('UPDATE first SET n = 0 WHERE id = 1');
like($server->complaint("SET test.echo = on; SET test.echo_always = on; $swap"), qr/55000: .*wrote to it during the swap/,
	'a write by a check in the last round is refused, and not lost');

# The copy's relfrozenxid passes the writes before they are replayed.
($swap) = start_over(qr/_swap/);
$expected = $server->sql("UPDATE first SET n = 0 WHERE id > 1; UPDATE first SET n = 1 WHERE id > 1; VACUUM FREEZE pg_catalog.snowflake_copy_"
	  . $server->sql(q{SELECT 'first'::regclass::oid}) . "; $rows");
$server->sql($swap);
is_converted($expected, q{no row gets an ID from before the copy's relfrozenxid});

# The batch finds the dead versions, and the log names them too.
my @steps = start_over(qr/_copy/);
my $reader = snapshot();
$expected = $server->sql("$rows; UPDATE first SET n = 0; BEGIN; SELECT FROM second FOR SHARE; SAVEPOINT s; DELETE FROM second; COMMIT");
$server->sql(join ";\n", @steps);
is($reader->query_safe($rows), $expected, 'a dead version that comes up twice is copied once, with the updater out of its multixact');
$reader->quit;

# A check is not for dead versions, and an aborted one is not copied.
@steps = start_over(qr/_watch/);
$server->sql('ALTER TABLE second ADD CHECK (first_id <> 599 OR first_id << 31 <= 0)');
$reader = snapshot();
$expected = $server->sql("$rows; DELETE FROM second WHERE first_id = 599; BEGIN; UPDATE first SET n = 0; ROLLBACK");
is($server->complaint(join ";\n", @steps) . $reader->query_safe($rows), $expected, 'a row that was deleted need not pass a widened check');
$reader->quit;

# The round wants dead versions for a snapshot, which ends while the round is at an earlier page. The new
# row takes a place that was freed on the first page.
start_over(qr/_watch/);
$server->sql('DELETE FROM second WHERE first_id < 100; VACUUM second');
($swap) = run_before($server, qr/_swap/, steps_of($server, $keys));
$reader = snapshot();
$expected = $server->sql("INSERT INTO second VALUES (1); DELETE FROM second WHERE first_id IN (300, 490) OR first_id > 550; $rows");
my ($holder, $finish) = held(q{CALL snowflake_internal.online_index('second')});
$reader->quit;
$server->sql(
	q{SELECT format('VACUUM %s', reltoastrelid::regclass), format('VACUUM (FREEZE, SKIP_LOCKED) pg_catalog.snowflake_copy_%s', oid)
	  FROM pg_class WHERE relname = 'second' \gexec});
$holder->quit;
is(($finish->())[1] . $server->complaint($swap), q{}, 'a dead version whose TOASTed value is pruned meanwhile is left out');
is_converted($expected, q{and VACUUM cannot move the copy's relfrozenxid under a round});

done_testing();
