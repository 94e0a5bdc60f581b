# Whoever takes a snapshot before the swap, and first reads the table after it, sees what the snapshot holds.
use strict;
use warnings;
use IPC::Run;
use Online qw(online steps_of run_before start_step);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off', 'max_standby_streaming_delay = 0' ]);

# Each round before the last commits a write for the next, so that the last round has one to replay. With
# test.hold, the swap keeps its locks until someone waits for them.
$server->sql(<<'SQL');
CREATE FUNCTION echo(bigint) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	IF current_setting('test.hold', true) = 'on' AND NOT EXISTS (
			SELECT FROM pg_locks WHERE (relation, mode) = ('public.accounts'::regclass, 'AccessExclusiveLock')) THEN
		SET LOCAL test.hold = 'nested';
		UPDATE public.accounts SET balance = balance + 1;
	END IF;
	RETURN true;
END$$;
CREATE TABLE audit (n integer);
CREATE FUNCTION hold_swap() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
	INSERT INTO public.audit VALUES (1);
	WHILE current_setting('test.hold', true) = 'on'
		AND NOT EXISTS (SELECT FROM pg_locks WHERE relation = 'public.accounts'::regclass AND NOT granted) LOOP
		PERFORM pg_sleep(0.01);
	END LOOP;
END$$;
CREATE EVENT TRIGGER hold_swap ON ddl_command_end WHEN TAG IN ('ALTER SEQUENCE') EXECUTE FUNCTION hold_swap();
CREATE FUNCTION stable_balance() RETURNS integer LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT balance FROM accounts); END';
SELECT pg_create_logical_replication_slot('decoded', 'test_decoding');
SQL
my $keys = q{'{accounts.id}'};
my $convert = online($keys) . ' \gexec';

sub start_over
{
	my ($extra) = @_;
	return $server->sql(
		q{DROP TABLE IF EXISTS accounts; CREATE TABLE accounts (id serial CHECK (echo(id)), balance integer, notes text);
		  INSERT INTO accounts (balance, notes) SELECT 0, string_agg(md5(g::text), '') FROM generate_series(1, 500) g;}
		  . ($extra // q{}));
}

sub snapshot
{
	my ($on, $level) = @_;
	my $session = $on->session;
	$session->query_safe('BEGIN ISOLATION LEVEL ' . ($level // 'REPEATABLE READ') . '; SELECT');
	return $session;
}

# All that a session says to its last statements.
sub last_words
{
	my ($session, $sql) = @_;
	my $said = $session->query($sql) . $session->{stderr};
	$session->quit;
	return $said;
}

# Runs the reader while the swap holds its locks. Returns what it says, and the balance afterwards.
sub across_the_swap
{
	my ($reader) = @_;
	my ($swap) = run_before($server, qr/_swap/, steps_of($server, $keys));
	$server->sql('UPDATE accounts SET balance = 100');
	my $finish = start_step($server, $swap, 'swap', 'test.hold=on');
	$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
	my $said = $reader->();
	$finish->();
	return ($said, $server->sql(q{SELECT balance FROM accounts WHERE pg_typeof(id) = 'bigint'::regtype AND balance > 100}));
}

for my $statement ('SELECT stable_balance()', 'COPY accounts (balance) TO STDOUT', 'EXECUTE reading', 'EXECUTE locking', 'EXECUTE writing')
{
	start_over();
	my $client = $server->session;
	$client->query_safe(
		'PREPARE reading AS SELECT balance FROM accounts; PREPARE locking AS SELECT balance FROM accounts FOR UPDATE;
		 PREPARE writing AS UPDATE accounts SET balance = balance + 1000 RETURNING balance');
	my ($said, $balance) = across_the_swap(sub { last_words($client, $statement) });
	is($said, $balance, "$statement waits for the swap, and finds the last round's write");
}

sub dump_accounts
{
	IPC::Run::run([ qw(pg_dump -t accounts -d), $server->connstr('postgres') ], '>&', \my $dump);
	return $dump;
}
start_over();
my ($dump, $balance) = across_the_swap(\&dump_accounts);
like($dump, qr/^1\t$balance\t[0-9a-f]{16000}$/m, 'so does pg_dump');
start_over('ALTER TABLE accounts ADD PRIMARY KEY (id)');
($dump, $balance) = across_the_swap(\&dump_accounts);
like($dump, qr/cache lookup failed for index/, q{with the key's index it fails, as the manual says});
like(dump_accounts(), qr/^1\t$balance\t/m, 'and it works when it is run again');

# Decoding would keep the copy's TOASTed value for the transaction's next row, which is the audit's.
is($server->complaint(q{SELECT count(*) FROM pg_logical_slot_get_changes('decoded', NULL, NULL); SELECT pg_drop_replication_slot('decoded')}),
	q{}, 'logical decoding gets through the last round');

my $rows = q{SELECT string_agg(concat_ws(':', id, balance, length(notes)), ' ' ORDER BY id) FROM accounts};
my $writes = 'UPDATE accounts SET balance = 1; INSERT INTO accounts (balance) VALUES (2)';

start_over();
my $copier = $server->background_psql('postgres', replication => 'database');
$copier->query_safe($_)
  for 'BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ', 'CREATE_REPLICATION_SLOT first_copy TEMPORARY LOGICAL pgoutput USE_SNAPSHOT';
$server->sql("$writes; $convert");
is(last_words($copier, 'COPY accounts (id, balance) TO STDOUT'), "1\t0", q{a subscription's first copy has the rows of its slot's snapshot});

start_over();
my ($reader, $writer) = map { snapshot($server) } 1, 2;
$server->sql("$writes; $convert");
is(last_words($reader, $rows), '1:0:16000', 'a snapshot from before the conversion sees no later write');
like(last_words($writer, 'UPDATE accounts SET balance = 7'), qr/40001/, 'it cannot update a row that has changed since');

# Under READ COMMITTED the server would go on to the row's next version, which a copy cannot name.
start_over();
my ($swap) = run_before($server, qr/_swap/, steps_of($server, $keys));
$reader = snapshot($server);
$server->sql("UPDATE accounts SET balance = 1; $swap");
like(last_words($reader, 'DELETE FROM accounts'), qr/40001: (?!.*concurrent delete)/, 'a row that was updated is not taken for deleted');

# Each reads what the other writes. The first has committed before the conversion.
start_over('ALTER TABLE accounts ADD PRIMARY KEY (id); CREATE TABLE duty AS SELECT 1 AS n');
my $skewed = snapshot($server, 'SERIALIZABLE');
$skewed->query_safe('TABLE duty');
$server->sql(
	"SET enable_seqscan = off; BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM accounts WHERE id = 1; UPDATE duty SET n = 0; COMMIT;
	 $convert");
like(last_words($skewed, 'UPDATE accounts SET balance = 7; COMMIT'), qr/40001.*read\/write dependencies/, 'SERIALIZABLE finds a write skew across the swap');

# The swap waits for one reader. A job commits, a report begins, and more is written.
start_over('INSERT INTO accounts (balance) SELECT 0 FROM generate_series(2, 1000)');
($swap) = run_before($server, qr/_swap/, steps_of($server, $keys));
my $blocker = snapshot($server);
$blocker->query_safe('SELECT FROM accounts LIMIT 0');
my $finish = start_step($server, $swap, 'swap', 'log_min_messages=notice');
$server->wait_for_log(qr/waiting for process/);
my $disk = q{SELECT sum(pg_relation_size(oid)) FROM pg_class WHERE relrewrite <> 0 AND relkind = 'm'};
my $before = $server->sql($disk);
$server->sql('SET synchronous_commit = off;' . "UPDATE accounts SET balance = 0 WHERE id = 500; SELECT pg_sleep(0.0005);\n" x 2000);
my ($promised) = $server->sql("SELECT remedy FROM snowflake_survey($keys, online => true)") =~ /up to (\d+) bytes/;
cmp_ok($server->sql($disk) - $before, '<=', 2000 * $promised + 8192, 'while the swap waits, a write takes the disk that the survey says');
$server->sql('INSERT INTO accounts (balance) SELECT 0 FROM generate_series(1, 40000)');
my $report = snapshot($server);
$server->sql('INSERT INTO accounts (balance) VALUES (1); DELETE FROM accounts WHERE id < 100');
$blocker->quit;
unlike(($finish->())[1], qr/ERROR/, 'the swap does not wait for the report');
is(last_words($report, 'SELECT count(*), max(balance) FROM accounts'), '41000|0', q{which sees all the job's rows, and no later write});

my $standby = $server->standby('standby');

# Without feedback the primary does not know of the snapshot. The step alone has to cancel it, since any
# pruning in the catalog might do so later.
sub is_cancelled
{
	my ($pattern, $sql, $name) = @_;
	start_over('CREATE INDEX ON accounts (id)');
	my ($step) = run_before($server, $pattern, steps_of($server, $keys));
	$server->sql('VACUUM');
	$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
	my $session = snapshot($standby);
	$server->sql("$sql; $step");
	$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
	is($standby->sql(q{SELECT count(backend_xmin) FROM pg_stat_activity WHERE state = 'idle in transaction'}), 0, $name);
	eval { $session->quit; 1 } or note 'the session was gone';
	return;
}
my $copy = q{SELECT 'VACUUM FREEZE pg_catalog.snowflake_copy_' || 'accounts'::regclass::oid \gexec} . "\n";
is_cancelled(qr/_copy/, "INSERT INTO accounts (balance) VALUES (2); $copy", 'a standby without feedback cancels a snapshot that would see too much');
is_cancelled(qr/_copy/, 'DELETE FROM accounts', 'or too little');
is_cancelled(qr/_index/, 'SELECT pg_current_xact_id()', 'or that an index may not serve');

$standby->reconfigure('hot_standby_feedback = on', 'wal_receiver_status_interval = 1');
$server->wait_for('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');
start_over('CREATE INDEX ON accounts (id)');
$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
$reader = snapshot($standby);
$server->sql("$writes; $convert");
$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
is(last_words($reader, "$rows; SET enable_seqscan = off; $rows WHERE id > 0"), "1:0:16000\n1:0:16000",
	'with feedback, a snapshot from before the conversion sees its rows');

done_testing();
