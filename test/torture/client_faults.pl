# Makes IDs in every client and in the server, through random faults. See scripts/torture --clients.
use strict;
use warnings;
use Driver qw(kinds create_pool set_pool url_of);
use Getopt::Long;
use List::Util qw(shuffle sum);
use Test::More;
use Time::HiRes qw(sleep time);

my %option = (faults => 30, ids => 5_000_000, seconds => 600, seed => int rand 1e9);
GetOptions(\%option, qw(portable faults=i ids=i seconds=i seed=i)) or BAIL_OUT('see --help');
note "repeat the faults with --seed $option{seed}";

# The period is short and the pool small, so that shards change hands all the time.
local $ENV{SNOWFLAKE_EDITION} = $option{portable} ? 'portable' : 'extension';
my $server = create_pool(clock => '+0');
set_pool($server, 100, 14, '1 s');
my $url = url_of($server, 'postgres');
my @drivers = map { Driver->start($_)->connect_to($url) } kinds(), kinds();

# The IDs of a round, shared out so that each kind takes about as much of a core.
my %weight = (cpp => 16, node => 3, python => 1, asyncio => 1);
my $unit = 1 + int $option{ids} / $option{faults} / sum(map { $weight{ $_->kind } } @drivers);
my ($made, $copies, $restore_ends_at, @frozen, @surprises) = (0, 0, 0);

sub share_of { my ($driver) = @_; return $unit * $weight{ $driver->kind } }

# On its own shard, and on one that moves in and out of the pool. Runs of IDs are cheap to check.
sub make_on_server
{
	for my $shard (5, 100)
	{
		my (undef, $runs, $error) = $server->psql(
			'postgres', "SELECT min(id) || ' ' || max(id)
			             FROM snowflake_nextval_batch(${\ int $unit / 4}, $shard) WITH ORDINALITY b(id, n) GROUP BY id - n",
			extra_params => [qw(-v VERBOSITY=verbose)]);
		Driver::add_runs($runs);
		push @surprises, $error if $error =~ /ERROR:  (?!55S0)/;
	}
	return;
}

sub note_answer
{
	my ($driver, $answer) = @_;
	# A restore brings the pool and the grant late. Node's nextSync() repeats that failure until it has a new span.
	return if $answer =~ /^SetupError/ && ($driver->{served_at} // 0) < $restore_ends_at;
	push @surprises, $driver->kind . ": $answer" if $answer !~ /^(ok|(Unavailable|PoolFull|Clock|NotReady)Error)/;
	my ($first, $final) = $answer =~ /^ok (\d+) (\d+)/ or return;
	push @surprises, $driver->kind . ': an inversion' if $first <= ($driver->{last_id} // -1);
	@{$driver}{qw(last_id served_at)} = ($final, $driver->{ordered_at});
	return $made += share_of($driver);
}

sub replace
{
	my ($driver) = @_;
	$driver->crash;
	return Driver->start($driver->kind)->connect_to($url);
}

sub step_clock { return $server->set_clock(sprintf '%+.3f', rand() - 0.5) }

# The dump lacks the grants of the last half second, and the drivers ask for more while it is loaded.
sub restore
{
	my ($lose_database) = @_;
	my $dump = $server->dump_of('postgres');
	sleep 0.5;
	$lose_database->();
	$server->sql('DROP DATABASE postgres WITH (FORCE); CREATE DATABASE postgres', 'template1');
	$server->sql($dump);
	return $restore_ends_at = time + 1.2;    # when every span from before it has ended
}

sub replace_server
{
	$server->crash;
	my $old = $server;
	$server = (ref $old)->create('copy' . ++$copies, port => $old->port, clock => $old->clock->reading);
	$server->sql('CREATE ROLE shop LOGIN');
	return $old->clean_node;
}

# Each strikes while the drivers are at work, and leaves each with one answer to give.
my %faults = (
	kill => sub { push @drivers, replace(shift @drivers); $drivers[-1]->order('take ' . share_of($drivers[-1])) },
	freeze => sub { push @frozen, [ shift @drivers, time + 1 + rand ]; $frozen[-1][0]->signal('STOP') },
	fork => sub {
		note_answer($drivers[0], $drivers[0]->answer);
		$drivers[0]->order('fork 2 ' . int share_of($drivers[0]) / 2);
	},
	'clock step' => \&step_clock,
	'pool change' => sub {
		set_pool($server, 101, 13, '1 s');
		make_on_server();
		set_pool($server, 100, 14, '1 s');
	},
	'server kill' => sub { $server->crash; step_clock(); $server->start },
	'restore in place' => sub { restore(sub { }) },
	'restore on a new server' => sub { restore(\&replace_server) },
	# The copy lacks every grant since it was taken, and takes the server's place. The extension
	# promises its own IDs only through a synchronous failover, so the clock stays as it is.
	failover => sub {
		$server->backup('copy' . ++$copies);
		sleep 0.5;
		$server->crash;
		my $old = $server;
		$server = (ref $old)->create("copy$copies", copy_of => $old, backup => "copy$copies", has_streaming => 1,
			port => $old->port, clock => $old->clock->reading);
		$server->promote;
		$old->clean_node;
	});

sub thaw_until
{
	my ($time) = @_;
	while (@frozen && ($frozen[0][1] < $time || @drivers < 2))
	{
		my ($driver) = @{ shift @frozen };
		$driver->signal('CONT');
		note_answer($driver, $driver->answer);
		push @drivers, $driver;
	}
	return;
}

# The faults come in shuffled rounds, so that twelve are enough to bring each kind.
my ($started, $seed, $count, @round, %counts) = (time, $option{seed}, 0);
while (($count < $option{faults} || $made < $option{ids}) && time - $started < $option{seconds})
{
	srand $seed;
	$seed = int rand 2**31;
	@round = shuffle(qw(kill freeze fork), sort keys %faults) if !@round;
	@drivers = shuffle(@drivers);
	my $fault = shift @round;
	$_->{ordered_at} = time for @drivers;
	$_->order(($_->kind eq 'node' && rand() < 0.5 ? 'sync ' : 'take ') . share_of($_)) for @drivers;
	$faults{$fault}->();
	make_on_server();
	note_answer($_, $_->answer) for @drivers;
	thaw_until(time);
	$counts{$fault}++;
	note sprintf 'progress: %d s, %d IDs, fault %d: %s', time - $started, $made, ++$count, $fault;
}
thaw_until(time + 10);
$_->take(1000) for @drivers;

my ($ids, $overlaps) = Driver::count_ids();
note "result: $ids IDs, $count faults: ", join ', ', map { "$counts{$_} $_" } sort keys %counts;
ok($count >= $option{faults} && $ids >= $option{ids}, 'the run reached its goals in time');
is($overlaps, 0, 'no duplicate');
is(join("\n", @surprises, grep { $_ } map { $_->finish } @drivers), q{}, 'no inversion, and no unexpected error');
done_testing();
