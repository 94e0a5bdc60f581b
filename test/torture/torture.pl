# Drives clients through random crashes, clock steps, reloads, promotions and restores. See scripts/torture.
use strict;
use warnings;
use Etcd;
use Getopt::Long;
use IPC::Run;
use Leases qw(create_registry leasing_from store_of);
use List::Util qw(shuffle);
use Portable;
use Server;
use Test::More;
use Time::HiRes qw(time);

my %option = (faults => 30, ids => 5_000_000, seconds => 600, seed => int rand 1e9);
GetOptions(\%option, qw(leases etcd portable faults=i ids=i seconds=i seed=i)) or BAIL_OUT('see --help');
note "repeat the faults with --seed $option{seed}";

# Without leases it takes synchronous replication to carry the promise through a failover.
my $period = 'snowflake.lease_period = 5s';
my $etcd = $option{etcd} ? Etcd->create('etcd', members => 3) : undef;
my $registry = $option{leases} || $etcd ? create_registry(conf => [$period], etcd => $etcd) : undef;
my $primary = ($option{portable} ? 'Portable' : 'Server')->create(
	'first', clock => '+0',
	conf => [ 'restart_after_crash = on', 'max_worker_processes = 16', q{snowflake.shards = '0-3'},
		$option{portable} ? () : q{snowflake.shard_id = '1-3'}, $registry ? (leasing_from($registry), $period) : () ]);
$primary->sql('CREATE TABLE commits ()') if $option{portable};
my $standby = $primary->standby('second', clock => '+0');
if (!$registry)
{
	$_->reconfigure(q{synchronous_standby_names = '*'}) for $primary, $standby;
}

my $conninfo = sprintf 'host=%1$s,%1$s port=%2$d,%3$d dbname=postgres target_session_attrs=read-write',
  $primary->host, $primary->port, $standby->port;
$conninfo .= ' application_name=torture';
my ($to_clients, $from_clients, $errors) = (q{}) x 3;
my $clients = IPC::Run::start([ "$ENV{BUILD_DIR}/clients", $conninfo,
		$option{portable} ? (16, $option{seed}, 'portable') : (4, $option{seed}) ],
	\$to_clients, \$from_clients, \$errors,
	IPC::Run::timeout($option{seconds} + 2 * $PostgreSQL::Test::Utils::timeout_default));
END { local $? = 0; $clients->kill_kill if $clients }

sub received
{
	$to_clients .= "\n";
	$clients->pump until $from_clients =~ /\n/;
	chomp(my $count = $from_clients);
	$from_clients = q{};
	return $count;
}

# A holder can issue only while its clock is within its lease.
sub step_clock
{
	my ($server) = @_;
	return $server->set_clock(sprintf '%+.3f', $registry ? rand(7) - 5 : rand(20) - 10);
}

my $generation = 0;
my %faults = (
	'clock step' => sub { step_clock($primary) },
	'kill -9' => sub {
		$primary->crash;
		step_clock($primary);
		$primary->start;
	},
	'backend crash' => sub {
		step_clock($primary);
		$primary->crash_backend;
	},
	# Statements that are running lose a shard, and get it back.
	'reload' => sub {
		$primary->reconfigure(sprintf q{snowflake.shards = '%d,9'}, rand 2);
		$primary->reconfigure(q{snowflake.shards = '0-3'});
	},
	# The clients come back, and load the library again over options that it must throw out.
	'late load' => sub {
		$primary->sql(q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'torture'});
	},
	'advance' => sub {
		$primary->sql(sprintf q{SELECT snowflake_advance(snowflake_first_id(now() + '%d ms'))}, rand 3000);
	},
	# The clients are shut out, and come back to a database that was made from a dump.
	'restore' => sub {
		my $others = q{FROM pg_stat_activity WHERE datname = 'postgres'};
		$primary->sql('ALTER DATABASE postgres ALLOW_CONNECTIONS false', 'template1');
		$primary->wait_for("SELECT count(pg_terminate_backend(pid)) = 0 $others", 'template1');
		$primary->sql('ALTER DATABASE postgres RENAME TO dumped; ALTER DATABASE dumped ALLOW_CONNECTIONS true;
			CREATE DATABASE restored', 'template1');
		my $dump = $primary->dump_of('dumped');
		step_clock($primary);
		$primary->sql($dump, 'restored');
		$primary->sql('DROP DATABASE dumped; ALTER DATABASE restored RENAME TO postgres', 'template1');
	},
	'promotion' => sub {
		$primary->crash;
		step_clock($standby);
		$standby->promote;
		$primary->clean_node;
		($primary, $standby) =
		  ($standby, $standby->standby('standby' . ++$generation, clock => '+0', port => $primary->port));
	},
	$registry ? ('registry crash' => sub { store_of($registry)->crash; store_of($registry)->start }) : (),
	# It stays down until the next fault of etcd.
	$etcd ? ('etcd leader lost' => sub { $etcd->start; $etcd->crash($etcd->leader) }) : ());
if ($option{portable})
{
	$faults{'disconnect'} = delete $faults{'late load'};
	delete $faults{'reload'};
	$faults{'cancel'} = sub {
		$primary->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'torture'});
	};
}

# The faults come in shuffled rounds, so that twelve are enough to bring each kind.
# The test library draws random numbers too, so each fault has its own seed. That is drawn, not
# counted: neighbouring seeds would give the faults in much the same order, round after round.
my ($started, $seed, $count, @round, %counts) = (time, $option{seed}, 0);
while (($count < $option{faults} || received() < $option{ids}) && time - $started < $option{seconds})
{
	srand $seed;
	$seed = int rand 2**31;
	my $goal = received() + (0.5 + rand) * $option{ids} / $option{faults};
	@round = shuffle(('clock step') x 2, sort keys %faults) if !@round;
	my $fault = shift @round;
	Server::wait_until('IDs flow again', sub { received() >= $goal });
	$faults{$fault}->();
	$counts{$fault}++;
	note sprintf 'progress: %d s, %d IDs, fault %d: %s', time - $started, received(), ++$count, $fault;
}
my $goal = received() + 10_000;
Server::wait_until('IDs flow again', sub { received() >= $goal });
$to_clients .= "stop\n";
$clients->finish;

my %result = $from_clients =~ /(\w+)=(\d+)/g;
note "result: $result{ids} IDs, $count faults: ", join ', ', map { "$counts{$_} $_" } sort keys %counts;
ok($count >= $option{faults} && $result{ids} >= $option{ids}, 'the run reached its goals in time');
cmp_ok($result{spilled}, '>', 0, 'a range has used more than its first shard') if !$option{portable};
is($result{duplicates}, 0, 'no duplicate');
is($result{inversions}, 0, 'no inversion');
is($errors, q{}, 'no unexpected error');
done_testing();
