# The handover, cut short at each point: by its deadline, a cancel, a crash and a lost target.
use strict;
use warnings;
use IPC::Run;
use Move;
use PostgreSQL::Test::Utils ();
use Server;
use Test::More;

my $one = Move::server(one => '0-7');
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8');
Move::fill($one);
my $move = Move->new($one, $two, more => q{, max_pause => '2 minutes'});
my $write = 'SELECT snowflake_nextval(5); UPDATE users SET name = name WHERE snowflake_shard(id) = 5';
my $cancel = q{SELECT pg_cancel_backend(pid) FROM snowflake_moves};

sub writable
{
	my (@servers) = @_;
	return join q{ }, map { $_->name } grep { !$_->complaint($write) } @servers;
}

# It never confirms anything, and is no standby.
my $archiver = IPC::Run::start([ qw(pg_receivewal -n -s 0 -D), PostgreSQL::Test::Utils::tempdir(), '-d', $one->connstr('postgres') ],
	'>', '/dev/null', '2>', '/dev/null');
$one->wait_for(q{SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'});

my ($reached, $open) = Move::gate($two, 'take_over');
like($move->attempt('move', q{, max_pause => '2 s'}), qr/did not answer in time.*source is unsealed/s, 'past max_pause the call fails');
is(writable($one, $two), 'one', 'and the source has unsealed itself');
$open->();
$two->wait_for(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'snowflake'});
is(writable($one, $two) . $move->state_on('target'), 'onereceiving', 'the request that was under way cannot succeed later');
$archiver->kill_kill;

# The subscription stands still, and lacks a write that the source has acknowledged.
$move->run('cancel');
my ($release, $running) = $move->with(more => q{, max_pause => '1 s'})->pause_before_seal;
my $worker = $two->sql('SELECT pid FROM pg_stat_subscription WHERE relid IS NULL');
kill 'STOP', $worker;
$one->sql(q{UPDATE photos SET caption = 'new' WHERE snowflake_shard(user_id) = 5});
$release->();
like($running->(), qr/55000.*did not catch up/, 'a target that has not applied every write is not asked');
kill 'CONT', $worker;

($reached, $open) = Move::gate($two, 'take_over');
$running = $move->launch('move');
$reached->();
is(writable($one, $two), q{}, 'neither server takes writes during the pause');
$one->sql($cancel);
like($running->(), qr/57014.*source is unsealed/s, 'a cancel ends the pause');
is(writable($one, $two), 'one', 'at once');
$open->();

($reached, $open) = Move::gate($two, 'take_over');
$running = $move->launch('move');
$reached->();
$two->crash;
$open->();
like($running->(), qr/source stays sealed/, 'without the answer of the target, the source stays sealed');
like($move->attempt('cancel'), qr/08006.*stays sealed/s, 'and cannot be cancelled');
like($one->checked('moves'), qr/^error: .*"sealed"/, 'which the check reports');
$two->start;
like($move->attempt('finish'), qr/55000.*not been handed over/, 'nor finished');
my $stranger = Move::server(stranger => 'none');
like($move->with(target => $stranger)->attempt('cancel'), qr/55000.*not the target/, 'another server cannot answer for it');
is(writable($one, $two), q{}, 'so both still refuse');
$move->run('cancel');
is(writable($one, $two) . Move::leftovers($one, $two), 'one', 'its answer unseals the source');

# A target that is lost before the seal.
my $doomed = $move->with(target => $stranger, more => q{});
($release, $running) = $doomed->pause_after_copy;
$stranger->crash;
$release->();
isnt($running->(), q{}, 'a target that is lost during the copy ends the call');
like($doomed->attempt('cancel'), qr/08006.*source takes all writes/s, 'a cancel says that it could not clean the target');
is(Move::leftovers($one), q{}, 'but frees the source');
like($move->attempt('move'), qr/55000.*not the target/, 'which remembers the move');
is($doomed->attempt('cancel', ', unverified => true'), q{}, 'until it is told to forget it');
$stranger->start;
is($doomed->back->attempt('cancel', ', unverified => true') . Move::leftovers($stranger), q{}, 'a target can forget a move too');
is($stranger->sql('SELECT count(*) FROM users'), 100, 'and keeps the rows');

# The source dies before it has noted the takeover.
($reached, $open) = Move::gate($one, 'has taken over');
($release, $running) = $move->pause_before_seal;
my $issuing = $one->launch(q{DO $$ BEGIN LOOP PERFORM snowflake_nextval(5), pg_sleep(0.001); END LOOP; END $$});
$one->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query ^@ 'DO' AND wait_event = 'PgSleep'});
# This one waits between two IDs. They are ahead of the clock, so the second takes no lock, and reads no catalog.
my $holder = $one->session;
$holder->query_safe(q{SELECT pg_advisory_lock(2), snowflake_advance(snowflake_first_id(now() + '10 min'))});
my $unaware = $one->launch('SELECT snowflake_nextval(5), pg_advisory_lock_shared(n) FROM generate_series(2, 3) n');
$one->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND query ~ '^SELECT snowflake_nextval'});
$release->();
$reached->();
$holder->quit;
like(($unaware->())[1], qr/55S03/, 'a statement that has not heard of the seal gets no more IDs');
like(($issuing->())[1], qr/55S03/, 'nor does one that goes on asking');
$one->crash;
$open->();
$running->();
$one->start;
$two->reconfigure('client_min_messages = error');    # it would warn that those IDs are ahead of the clock
is(writable($one, $two) . $move->state_on('source'), 'twosealed', 'a source that crashed in the pause comes back sealed');
like($move->attempt('cancel', ', unverified => true'), qr/55000.*has taken over/, 'the receipt forbids a cancel');
$move->run(qw(move finish));
is(Move::shards_held($one, $two) . Move::leftovers($one, $two), '{0,1,2,3}|{[0,4)} {4,5,6,7}|{[4,9)}', 'calling again completes the move');

done_testing();
