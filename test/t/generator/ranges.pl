# A range as the shard id. The clock stands still where a test must spend a tick on any machine.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use POSIX qw(strftime);
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0', conf => [q{snowflake.shard_id = '8-15'}]);
my $seconds = 0;
sub stop_clock { my ($step) = @_; return $server->set_clock(strftime '%Y-%m-%d %H:%M:%S', gmtime $^T + ($seconds += $step)) }

# The shards, the number of ticks, whether the IDs ascend, and whether one is ahead of the clock.
sub summary
{
	my ($ids) = @_;
	return $server->sql(
		"SET client_min_messages = error;
		 SELECT min(snowflake_shard(id)), max(snowflake_shard(id)), count(DISTINCT snowflake_timestamp(id)), bool_and(id > before), bool_or(is_ahead)
		 FROM (SELECT id, lag(id) OVER (), snowflake_timestamp(id) > clock_timestamp() FROM ($ids) made(id)) ids(id, before, is_ahead)");
}
sub calls { my ($count) = @_; return "SELECT snowflake_id() FROM generate_series(1, $count)" }

stop_clock(600);
is(summary(calls(1024)), '8|8|1|t|f', 'calls use the first shard until its tick is spent');
is(summary(calls(3072)), '9|11|1|t|f', 'and then the same tick on the next shards');
is(summary('SELECT snowflake_nextval_batch(4096)'), '12|15|1|t|f', 'as a batch does');
is($server->sql('SELECT sum(sequence_waits) FROM snowflake_stats'), 0, 'with no wait');
my $waiting = $server->launch('SELECT snowflake_shard(snowflake_id())');
$server->await_waiter('SnowflakeSequence');
stop_clock(1);
is($waiting->(), 8, 'when all are spent, a call waits for the next tick');
is($server->sql('SELECT snowflake_shard(snowflake_id(9)), snowflake_shard(snowflake_id())'), '9|8', 'a call may still name a shard of the range');

my $id = $server->sql('SELECT max(id) FROM snowflake_nextval_batch(2000) id');
stop_clock(-5);
like($server->complaint('SET snowflake.on_clock_rollback = error; SELECT snowflake_id()'), qr/ERROR: +55S01/,
	'with the clock behind, no shard gives an ID under the policy error');
$server->issues_above($id, 'and under continue, IDs ascend');
like(summary(calls(20_000)), qr/^8\|15\|[34]\|t\|t/, 'through all the shards');
$id = $server->sql('SELECT max(id) FROM snowflake_nextval_batch(5000) id');
$server->crash;
$server->set_clock('+0');
$server->start;
$server->issues_above($id, 'and after a crash');

$server->sql('SELECT snowflake_reset_horizon(); CREATE TABLE loaded (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer)');
my $rows = $server->basedir . '/rows';
$server->sql("COPY (SELECT generate_series(1, 100000)) TO '$rows'");
my @loads = map { $server->launch("COPY loaded (n) FROM '$rows'") } 1 .. 3;
is(join(q{}, map { ($_->())[1] } @loads), q{}, 'concurrent loads make no duplicate');
like($server->checked('shard_id'), qr/^ok: shards 8-15/, 'the check shows the range');

for my $case (
	[ '15-8', '22023.*ends before it starts' ], [ '8-', '22023.*neither a number nor a range' ], [ '8,9', '22023.*one range' ],
	[ '8..15', '22023.*one range' ], [ '8-70000', '22023.*not within' ], [ '8190-8192', '22003: shard 8192' ])
{
	like($server->complaint("SET snowflake.shard_id = '$case->[0]'; SELECT snowflake_id(8); SELECT snowflake_id()"), qr/$case->[1]/s,
		"$case->[0] is refused");
}
is($server->sql("SET snowflake.shard_id = '$_'; SELECT snowflake_shard(snowflake_id())"), 3, "'$_' is taken") for ' 3 - 4 ', '3-3';
$server->sql('CREATE DATABASE lowest');
like($server->complaint(q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('sonyflake'); SELECT snowflake_id()}, 'lowest'),
	qr/22023.*would not ascend/s, 'a layout with the shard lowest takes no range');

like($server->complaint(q{SELECT snowflake_set_pool('15-20')}), qr/55000: shard 15 cannot be in the pool/, 'a pool stays off the range');
like($server->complaint(q{SELECT snowflake_set_pool('16-20'); SET snowflake.shard_id = '8-16'; SELECT snowflake_id()}),
	qr/55S03: shard 16 is in the pool/, 'and a range off the pool');
$server->reconfigure(q{snowflake.shards = '8-14'});
like($server->complaint('SELECT snowflake_id()'), qr/55S03: shard 15 is not owned/, q{every shard of the range must be the server's});
like($server->checked('shard_id'), qr/^error: shard 15/, 'as the check says');

# Sixteen IDs a tick, so that any machine has to wait.
$server->sql('CREATE DATABASE slow');
$server->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('sequence=4'), snowflake_stats_reset()}, 'slow');
my $advice = q{SET snowflake.shard_id = 8; SELECT status, detail FROM snowflake_check() WHERE name = 'shard_id'};
is($server->sql($advice, 'slow'), 'ok|shard 8', 'a server that does not wait gets no advice');
Server::wait_until('calls have waited often',
	sub { $server->sql('SELECT count(*) FROM snowflake_nextval_batch(8000, 8); SELECT max(sequence_waits) >= 1000 FROM snowflake_stats', 'slow') =~ /t\z/ });
like($server->sql($advice, 'slow'), qr/^ok\|shard 8\. .*range/, 'one that often waits is told of ranges');

my $registry = create_registry();
my $holder = Server->create('holder', conf => [ leasing_from($registry), q{snowflake.shard_id = '8-15'} ]);
$holder->next_id;
is($registry->sql('SELECT min(shard), max(shard), count(*) FROM leases'), '8|15|8', 'a server leases the whole range');
my $rival = Server->create('rival', conf => [ leasing_from($registry), q{snowflake.shard_id = '6-8'} ]);
like($rival->complaint('SELECT snowflake_id()'), qr/55S03: shard 8 is leased to holder/, 'and makes no ID while another has one shard of the range');
like(
	$holder->sql(sprintf q{SELECT detail FROM snowflake_check_cluster(ARRAY[$$%s user=postgres$$]) WHERE (node, name) = ('cluster', 'shards')},
		$server->connstr('postgres')),
	qr/claim 7 shards from 8 to 14/, 'the cluster check counts all its shards as claimed');

done_testing();
