# Neither a migration that stays open nor a missing standby lets callers pile up on the server.
use strict;
use warnings;
use Pool qw(create_server call reserve reserve_many keep_spans note_server_ids none_overlap is_portable);
use Test::More;

my $server = create_server('main');
my $internal = is_portable() ? 'snowflake_portable' : 'snowflake_internal';
sub set_pool { my ($shards, $more) = @_; return "SELECT snowflake_set_pool('$shards', '20 min'" . ($more // q{}) . ');' }
$server->sql(set_pool('100-199') . 'CREATE TABLE photos (id bigint DEFAULT snowflake_id())');
my ($leaving, $staying) = reserve_many($server, call() x 2);

my $migration = $server->session;
is( $migration->query_safe('BEGIN; ' . set_pool('100-199') . q{SELECT pg_current_xact_id_if_assigned() IS NULL, count(*) FROM pg_locks
		WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid' AND mode NOT IN ('AccessShareLock', 'RowExclusiveLock')}) =~ s/^\s+//r,
	't|0', 'an unchanged pool writes nothing, and takes no lock that a grant could wait for');

$migration->query_safe(set_pool('101,150-299', q{, clock_timestamp() + '5 min'}));
is(($staying = reserve($server, $staying))->{shard}, 101, 'while a change is open, a holder renews');
is(($leaving = reserve($server, $leaving))->{shard}, 150, 'one whose shard is leaving moves');
is(reserve($server)->{shard}, 151, 'a newcomer gets a shard that stays');
is($server->complaint(q{SET lock_timeout = '1s'; SET client_min_messages = error; INSERT INTO photos DEFAULT VALUES}), q{}, 'and the server makes IDs');
$migration->query_safe('COMMIT');
my $added = reserve($server, { shard => 299, end => 0 });
ok($added->{shard} == 299 && $added->{start} > $added->{now} + 60_000, 'after the commit, the new shards start at start_at');
note_server_ids($server, 100);
none_overlap('a change beside grants');

$migration->query_safe("BEGIN; LOCK $internal.pool_spans");
like($server->complaint(call($staying)), qr/55S03.*held up by another transaction/, 'a grant gives up on a lock');
$migration->query_safe('COMMIT');
$migration->quit;

# A client of 1.2 that times out only closes its connection, which a waiting commit does not notice.
my $waiting = q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'};
$server->reconfigure(q{synchronous_standby_names = 'missing'});
my @stuck = $server->launch(call($staying));
$server->wait_for("SELECT ($waiting) = 1");
like($server->complaint("SET statement_timeout = '20s';\n" . call($staying)), qr/55S03.*synchronous standby/s,
	'a holder whose last renewal waits for a standby is refused');
push @stuck, $server->launch(call()) for 1 .. 8;
$server->wait_for("SELECT ($waiting) = 9");
like($server->complaint("SET statement_timeout = '20s';\n" . call()), qr/55S03.*synchronous standby/s,
	'and so is a newcomer, once eight wait');
$server->reconfigure(q{synchronous_standby_names = ''});
keep_spans(scalar $_->()) for @stuck;
is(reserve($server, $staying)->{shard}, 101, 'afterwards the holder still has its shard');
none_overlap('a missing standby');

# As after a crash. Another caller's repair commits in the middle of the grant.
$server->sql("TRUNCATE $internal.pool_spans, $internal.pool_settings");
my $repair = $server->launch(<<"SQL");
BEGIN; SET LOCAL synchronous_commit = off; SELECT $internal.pool_resume(); LOCK $internal.pool_settings;
DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.001); END LOOP; END';
COMMIT;
SQL
$server->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
is($server->complaint(call()), q{}, 'a pool that is being repaired is not taken for full');
$repair->();

done_testing();
