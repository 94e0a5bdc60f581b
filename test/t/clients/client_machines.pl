# What a machine does to a client: it is suspended, or forks at the worst moment.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Clock;
use Driver qw(kinds create_pool set_pool start_each url_of each_answers);
use Test::More;
use Time::HiRes qw(time);

my $server = create_pool(clock => '+0');
my $url = url_of($server, 'postgres');
my $folder = $server->basedir;
set_pool($server, 100, 100, '30 min');

sub time_of { my ($id) = @_; return (($id >> 23) + 1_735_689_600_000) / 1000 }
sub shard_of { my ($id) = @_; return $id >> 10 & 8191 }

my $clients_clock = Clock->new;

# The last of them is past the tick that was open.
sub next_shards { my (@drivers) = @_; return map { shard_of($_->take(2000)) } @drivers }

$clients_clock->set_to('+0');
my @drivers = map { $_->connect_to($url) } start_each('env', $clients_clock->environment);
my @shards = next_shards(@drivers);
$clients_clock->set_to('+0.5');
is_deeply([ next_shards(@drivers) ], \@shards, 'a small step of the wall clock costs no span');

# As for a snapshot that is resumed while its span lasts, perhaps more than once.
$clients_clock->set_to('+5');
my %is_old = map { $_ => 1 } @shards;
ok(!$is_old{ (next_shards($_))[0] }, $_->kind . ': after five seconds that it has missed, it drops its span') for @drivers;

my $woken = time + 8 * 3600;
$server->set_clock('+8h');
$clients_clock->set_to('+8h');
for my $driver (@drivers)
{
	my (undef, undef, $id) = split q{ }, $driver->ask($driver->kind eq 'node' ? 'sync 2000' : 'take 2000');
	cmp_ok(time_of($id), '>', $woken - 1, $driver->kind . ': after eight hours, its IDs have the present time');
}
Driver::are_unique(8000 * @drivers, 'through suspensions');
$_->crash for @drivers;

# Node cannot fork.
set_pool($server, 200, 100, '2 s');
PostgreSQL::Test::Utils::system_or_bail(qw(cc -shared -fPIC -o), "$folder/slow_lock.so", "$ENV{SOURCE_DIR}/test/clients/slow_lock.c");
for my $kind (grep { $_ eq 'cpp' || $_ eq 'python' } kinds())
{
	my $driver = Driver->start($kind, 'env', "LD_PRELOAD=$folder/slow_lock.so", "LOCK_MARK=$folder/$kind")->connect_to($url, 10_000);
	Server::wait_until('a renewal is inside libpq', sub { -e "$folder/$kind" });
	is($driver->ask('fork 1 1000'), 'ok', "$kind: a child inherits no lock from a renewal");
	$driver->crash;
}

done_testing();
