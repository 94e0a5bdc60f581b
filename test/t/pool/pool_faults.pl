# The pool through crashes, failovers and restores.
use strict;
use warnings;
use Pool qw(create_server call reserve reserve_many start_reserving note_server_ids none_overlap is_portable);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Server;
use Test::More;

my $internal = is_portable() ? 'snowflake_portable' : 'snowflake_internal';

# Nothing reaches the log's file unless the procedure asks for it.
my $server = create_server('main', clock => '+0',
	conf => [ 'synchronous_commit = off', 'wal_writer_delay = 10s', 'wal_writer_flush_after = 1GB', 'restart_after_crash = on' ]);
$server->sql(q{SELECT snowflake_set_pool('1000-4999', '20 min')});
my $held = reserve($server);

my $finish = start_reserving($server->connstr('postgres'), 3, call() x 1000);
$server->wait_for('SELECT count(*) > 60 FROM snowflake_pool WHERE is_reserved');
$server->crash;
my ($latest) = sort { $b->{end} <=> $a->{end} } $finish->();
$server->set_clock('-600');
$server->start;
cmp_ok($server->sql("SELECT $internal.pool_reach_ms()"), '>=', $latest->{end}, 'the reach of every grant that a caller has seen survives kill -9');
like($server->complaint(call()), qr/55S01/, 'so a clock that has gone back gets no span');
like($server->checked('pool'), qr/^error: the clock is .* behind/, 'and the check says why');
$server->set_clock('+0');
my $next = reserve($server, $held);
ok($next->{shard} == $held->{shard} && $next->{start} > $next->{now} + 600_000, 'the holder goes on, beyond a fence');
reserve_many($server, call() x 20);
$server->crash_backend;
reserve_many($server, call() x 20 . call($next));
none_overlap('crashes');

my $standby = $server->standby('standby', clock => '+0');
$server->wait_for_catchup($standby);
like($standby->complaint(call()), qr/25006/, 'a standby grants nothing');
like($standby->checked('pool'), qr/^ok: 4000 shards/, 'but has the check');
is($standby->sql('SELECT count(*), count(is_reserved) FROM snowflake_pool'), '4000|0', 'and the view, without the spans');

$server->reconfigure(q{synchronous_standby_names = 'standby'});
$server->wait_for(q{SELECT sync_state = 'sync' FROM pg_stat_replication});
reserve($server);
$standby->stop;
my $waiting = $server->launch(call());
$server->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
pass('a grant waits for the synchronous standby, though synchronous_commit is off');
if (!is_portable())
{
	$server->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
	like(join(q{|}, $waiting->()), qr/\A[|].*57014/s, 'a caller whose wait is canceled gets no span');
}
my (undef, $output, $complaint) = $server->psql('postgres', "SET statement_timeout = '1s';\n" . call());
like("$output|$complaint", qr/\A[|].*ERROR/s, 'a caller whose wait times out gets no span');
$server->reconfigure(q{synchronous_standby_names = ''});
$waiting->() if is_portable();

$server->set_clock('+1300');
$standby->start;
$held = reserve($server);
$server->wait_for_catchup($standby);
$standby->stop;
my @lost = reserve_many($server, call() x 100);
$held = reserve($server, $held);
$server->crash;
$standby->set_clock('+1000');
$standby->start;
$standby->promote;
cmp_ok($standby->sql("SELECT $internal.pool_reach_ms()"), '<', $lost[-1]{end}, 'a failover has lost grants');
like($standby->complaint(call()), qr/55S01/, 'a new primary whose clock is seen to be slow sets no fence');
$standby->set_clock('+1300');
$next = reserve($standby, $held);
is($next->{shard}, $held->{shard}, 'a holder whose renewal was lost keeps its shard');
reserve_many($standby, call() x 110);
none_overlap('a failover that loses grants');

# Each takes the dump, loses 30 grants by the way that it restores it, and grants 30 more.
$server = $standby;
my ($offset, $dump) = (1300, $server->basedir . '/dump');
my @tables = map { ('-t', "$internal.pool_$_") } qw(settings spans);
my %restores = (
	'a restore of the rows alone' => [ [ '-a', @tables ], "DELETE FROM $internal.pool_settings; DELETE FROM $internal.pool_spans" ],
	'a restore over the tables' => [ [ '-c', @tables ], q{} ]);
for my $name (sort keys %restores)
{
	my ($options, $preparation) = @{ $restores{$name} };
	$server->set_clock('+' . ($offset += 2600));
	system_or_bail('pg_dump', @{$options}, '-f', $dump, $server->connstr('postgres'));
	reserve_many($server, call() x 30);
	$server->sql($preparation . ';' . PostgreSQL::Test::Utils::slurp_file($dump));
	reserve_many($server, call() x 30);
	none_overlap($name);
}

# As a test suite cleans up.
for my $emptying ("TRUNCATE $internal.pool_settings, $internal.pool_spans RESTART IDENTITY", "DELETE FROM $internal.pool_spans")
{
	$server->set_clock('+' . ($offset += 2600));
	reserve_many($server, call() x 30);
	$server->sql($emptying);
	is(scalar reserve_many($server, call() x 30), 30, "the pool goes on after $emptying");
	none_overlap($emptying);
}

$server->set_clock('+' . ($offset += 2600));
system_or_bail('pg_dump', '-Fc', '-f', $dump, $server->connstr('postgres'));
reserve_many($server, call() x 30);
$server->stop;
my $target = create_server('target', clock => "+$offset");
$target->sql('CREATE DATABASE restored TEMPLATE template0');
system_or_bail('pg_restore', '--exit-on-error', '-d', $target->connstr('restored'), $dump);
like($target->complaint('SELECT snowflake_nextval(1000)', 'restored'), qr/55S03/, 'a restored database keeps off its pool');
$target->sql(q{SELECT snowflake_set_pool('1001-4999', '1 min')}, 'restored');
$target->restart;
note_server_ids($target, 1000, 'restored');
like($target->complaint(call(), 'restored'), qr/55S01/, 'a shorter period does not shorten the fence');
$target->set_clock('+' . ($offset += 1200));
reserve_many($target, call() x 30, 'restored');
none_overlap('a restore on another server, after which a shard leaves the pool');

done_testing();
