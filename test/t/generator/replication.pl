# The horizon through standbys, promotion and point-in-time recovery.
use strict;
use warnings;
use Server;
use Test::More;

my $next = 'SELECT snowflake_nextval()';
my $primary = Server->create('primary', has_archiving => 1);
$primary->backup('base');

my $standby = $primary->standby('standby', clock => '-30', conf => ['archive_mode = off']);
my $id = $primary->sql("BEGIN; $next; ROLLBACK");
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
like($standby->complaint($next), qr/25006: .* on a standby.*HINT/s, 'a standby makes no IDs');
is($standby->sql("SELECT snowflake_shard($id)"), 5, 'but reads them');
like($standby->checked('clock'), qr/^warning: the clock is .* behind/, 'and checks its clock');
$standby->promote;
$standby->issues_above($id, 'a promoted standby with a slow clock');
$standby->stop;

$id = $primary->next_id;
$primary->sql(q{SELECT pg_create_restore_point('here')});
my $segment = $primary->sql('SELECT pg_walfile_name(pg_switch_wal())');
$primary->wait_for("SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");
my $recovered = Server->create(
	'recovered', copy_of => $primary, backup => 'base', has_restoring => 1, standby => 0,
	conf => [ 'recovery_target_name = here', 'recovery_target_action = promote',
		'recovery_target_timeline = current', 'archive_mode = off' ]);
$recovered->wait_for('SELECT NOT pg_is_in_recovery()');
$recovered->set_clock('-30');
$recovered->restart;
$recovered->issues_above($id, 'point-in-time recovery');
$recovered->stop;

$id = $primary->next_id;
my $copy = Server->create('copy', copy_of => $primary, clock => '-30', conf => ['archive_mode = off']);
$copy->issues_above($id, 'a base backup');
$copy->stop;

# The old primary goes on running, inside one transaction, after its standby was promoted.
my $successor = $primary->standby('successor', clock => '-30', conf => ['archive_mode = off']);
$primary->reconfigure(q{synchronous_standby_names = '*'});
$primary->wait_for(q{SELECT sync_state = 'sync' FROM pg_stat_replication});
my $isolated = $primary->launch(
	q{DO $$ DECLARE id bigint; BEGIN
	      LOOP id := snowflake_nextval(); PERFORM pg_sleep(0.001); END LOOP;
	  EXCEPTION WHEN query_canceled THEN RAISE EXCEPTION 'cancelled after %', id; END $$});
# Not snowflake_stats, which counts the first ID while it still waits for the standby.
$primary->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
$successor->promote;
$primary->cancel_waiter('SnowflakeStandby');
my ($highest) = ($isolated->())[1] =~ /cancelled after (\d+)/;
ok($highest, 'a primary without its standby stops, and the wait can be cancelled');
$successor->issues_above($highest, 'its successor is above all that it issued');

my $session = $primary->session;
$session->query_safe('SELECT snowflake_nextval_batch(0)');
like($session->query_safe("SET synchronous_commit = local; $next"), qr/^\d+$/,
	'a caller whose commit would not wait does not');
$session->query_until(qr/sent/, "RESET synchronous_commit; BEGIN;\n\\echo sent\n$next;\n");
$primary->await_waiter('SnowflakeStandby');
$primary->reconfigure(q{synchronous_standby_names = ''});
like(scalar $session->query('COMMIT'), qr/^\d+$/, 'the wait ends when no standby is asked for');
$session->quit;

# Both in one statement, whose own synchronous_standby_names stays as it was.
$primary->sql('SELECT snowflake_stats_reset(); CREATE TABLE stop ()');
my $running = $primary->launch(
	q{DO $$ DECLARE zone text := current_setting('timezone'); BEGIN
	      WHILE NOT EXISTS (TABLE stop) LOOP PERFORM snowflake_nextval(); PERFORM pg_sleep(0.001); END LOOP;
	      RAISE NOTICE 'same zone: %', zone = current_setting('timezone'); END $$});
$primary->wait_for('SELECT issued > 0 FROM snowflake_stats');
$primary->reconfigure(q{synchronous_standby_names = '*'});
ok($primary->await_waiter('SnowflakeStandby'), 'a running statement waits once a standby is asked for');
$primary->reconfigure(q{synchronous_standby_names = ''}, q{timezone = 'Asia/Tokyo'});
$primary->sql('INSERT INTO stop DEFAULT VALUES');
like(($running->())[1], qr/same zone: t/, 'and a reload during the wait changes no other setting');

done_testing();
