# A batch inserts old rows frozen. If it then aborts, they must not come through the swap.
use strict;
use warnings;
use Online qw(online steps_of run_before start_step digest damage leftovers);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);

# A check runs after its page's rows have been inserted. The first row outlasts its batch, so that one commits.
$server->sql(<<'SQL');
CREATE EXTENSION pg_visibility;
CREATE FUNCTION stumble(id bigint) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	IF current_setting('test.fault', true) IS NULL THEN RETURN true; END IF;
	IF id = 1 THEN PERFORM pg_sleep(0.1); END IF;
	IF id = 1500 THEN EXECUTE current_setting('test.fault'); END IF;
	RETURN true;
END$$;
SQL
my $keys = q{'{items.id}'};
my $rows = 'SELECT ' . digest('items');
my $copy = q{('pg_catalog.snowflake_copy_' || 'items'::regclass::oid)::regclass};
my $has_frozen = "SELECT all_frozen > 0 FROM pg_visibility_map_summary($copy)";

# Returns the step that copies.
sub start_over
{
	my ($body, $fillfactor) = @_;
	$fillfactor //= 100;
	$server->sql(
		qq{DROP TABLE IF EXISTS items;
		   CREATE TABLE items (id serial CHECK (stumble(id)), body text) WITH (fillfactor = $fillfactor);
		   ALTER TABLE items ALTER body SET STORAGE EXTERNAL;
		   INSERT INTO items (body) SELECT $body FROM generate_series(1, 2000) n});
	return (run_before($server, qr/_copy/, steps_of($server, $keys)))[0];
}

sub abort_batch
{
	my ($step, $fault) = @_;
	my (undef, $complaint) = start_step($server, $step, 'aborted', 'test.fault=' . $fault =~ s/ /\\ /gr)->();
	return $complaint =~ /(?:ERROR|FATAL):  (\w{5})/ ? $1 : $complaint;
}

my %faults = (
	'22012' => 'SELECT 1 / 0',
	'57014' => 'SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(600)',
	'57P01' => 'SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(600)');
for my $code (sort keys %faults)
{
	# The sparse copy is repaired in more than one stretch.
	my $step = $code eq '57014' ? start_over(q{repeat('x', 500)}, 10) : start_over(q{repeat('x', n % 300)});
	is(abort_batch($step, $faults{$code}), $code, "a batch ends with $code") for 1 .. 2;
	is($server->sql("SELECT ($has_frozen), snowflake_internal.online_stage('items', '{}')"),
		't|copy', 'the copy has frozen rows, and can be resumed');

	my $reader = $server->session;
	$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	my $before = $server->sql($rows);
	my $after = $server->sql("DELETE FROM items WHERE id % 400 = 0; UPDATE items SET body = '' WHERE id = 1499; $rows");
	$server->sql(online($keys) . ' \gexec');
	is($server->sql("$rows, (SELECT pg_typeof(min(id)) FROM items)"), "$after|bigint", 'each row comes through once');
	is($reader->query_safe($rows), $before, 'also for a snapshot from before the repair');
	$reader->quit;
	is(damage($server) . leftovers($server)
		  . $server->sql(q{SELECT pg_check_frozen('items') UNION ALL SELECT pg_check_visible('items')}),
		q{}, 'and the table and its visibility map are sound');
}

# These writes come before the watch, so no round copies them again.
start_over(q{'x'});
$server->sql(online("$keys, undo => true") . ' \gexec');
my $reader = $server->session;
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
my $before = $server->sql("$rows; UPDATE items SET body = 'y' WHERE id % 500 = 0");
$server->sql(online($keys) . ' \gexec');
is($reader->query_safe($rows), $before, 'rows that a snapshot must not see are not inserted frozen');
$reader->quit;

my $step = start_over(q{repeat('x', 3000)});
my $standby = $server->standby('standby');
start_step($server, $step, 'checked', 'wal_consistency_checking=all')->();
is($server->sql($has_frozen), 'f', 'nor are rows with TOASTed values');
my $end = $server->sql('CREATE TABLE flushed (); SELECT pg_current_wal_flush_lsn()');
$standby->wait_for("SELECT pg_last_wal_replay_lsn() >= '$end'");
is($standby->sql('SELECT count(*) FROM flushed'), 0, 'a standby that compares their stamped pages goes on');
$standby->stop;

$step = start_over(q{'x'});
$server->stop;
system_or_bail('pg_resetwal', '--epoch=1', $server->data_dir);
$server->start;
$server->sql($step);
is($server->sql($has_frozen), 'f', 'no row is inserted frozen once transaction IDs have wrapped around');

done_testing();
