# What an application's processes do to the clients: forks, threads, freezes, cold starts and bad set-up.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Driver qw(kinds create_pool set_pool start_each url_of each_answers);
use Test::More;
use Time::HiRes qw(time);

my $server = create_pool();
my $url = url_of($server, 'postgres');
my $connect = "connect 600000 \t";
my @drivers = start_each();

each_answers(\@drivers, "$connect$url", qr/^SetupError \[55000\].*no pool.*snowflake_set_pool/, 'no pool');
set_pool($server, 100, 20, '1 s');
$server->sql('CREATE ROLE stranger LOGIN');
each_answers(\@drivers, $connect . url_of($server, 'postgres', 'stranger'), qr/^SetupError \[42501\].*Grant/, 'no grant');
each_answers(\@drivers, $connect . url_of($server, 'template1'), qr/^SetupError \[42883\].*Install/, 'no extension');

# Nothing listens in that folder. Each password is wrongly written, but for the first.
my $nowhere = $server->basedir =~ s{/}{%2F}gr;
for my $password ('hunter2', 'hunter2%zz', 'a@hunter2', '12/hunter2', '12#hunter2', 'hunter2 x')
{
	each_answers(\@drivers, "${connect}postgresql://app:$password\@$nowhere/shop",
		qr/^(?!.*hunter2)(Setup|Unavailable)Error/, "no error shows the password $password");
}
each_answers(\@drivers, "${connect}host=/nowhere password=a hunter2", qr/^(?!.*hunter2)SetupError/, 'nor one with a space');

my @quitters = start_each();
$_->connect_to($url)->ask('close') for @quitters;
$_->connect_to($url)->ask('forget') for @quitters;
$server->wait_for(q{SELECT max(span_end) < now() - interval '1 s' FROM snowflake_pool});
pass('a client that is closed, or collected, stops renewing');

# Each round of processes has to wait for the spans of the one before.
set_pool($server, 100, scalar @drivers, '1 s');
for (1 .. 3)
{
	my @brief = start_each();
	$_->connect_to($url)->take(3000) for @brief;
	$_->crash for @brief;
}
Driver::are_unique(9000 * @drivers, 'with three times as many cold starts as shards');

$_->connect_to(" $url ") for @drivers;
my $since = $server->sql('SELECT now()');
$server->wait_for("SELECT bool_and(reserved_at > timestamptz '$since' + '1 s') FROM snowflake_pool");
pass('an idle client renews');

$_->take(10) for @drivers;
$_->signal('STOP') for @drivers;
$server->wait_for('SELECT NOT bool_or(is_reserved) FROM snowflake_pool');
set_pool($server, 100, scalar @drivers, '10 min');
my @usurpers = map { $_->connect_to($url) } start_each();
$_->take(3000) for @usurpers;
$_->signal('CONT') for @drivers;
for my $driver (@drivers)
{
	# A request that the freeze caught may fail first.
	like($driver->await('take 1', qr/^(?!Unavailable)/), qr/^PoolFullError \[55S03\].*Widen/,
		$driver->kind . ': frozen past its span, it wakes to a full pool');
}
each_answers(\@drivers, "$connect$url", qr/^PoolFullError/, 'which a new client meets too');
set_pool($server, 100, 200, '10 min');
$_->take(3000) for @drivers;
Driver::are_unique(6000 * @drivers, 'once the pool is wider');
is($_->finish, q{}, $_->kind . ': a forgotten client lets its process end') for @usurpers;

for my $driver (@drivers)
{
	my $id = $driver->take;
	my $fields = "SELECT concat_ws(' ', 'ok', (extract(epoch FROM created_at) * 1000)::bigint, shard, sequence)
	              FROM snowflake_decode($id)";
	is($driver->ask("decode $id"), $server->sql($fields), $driver->kind . ' decodes as the server does');
}

# Each takes 30 ticks or more, so that children which shared a shard would meet in some.
sub forks_safely
{
	my ($driver, $how) = @_;
	$driver->take;
	is($driver->ask('fork 4 30000'), 'ok', $driver->kind . ": four children make IDs$how");
	$driver->take(1000);
	return Driver::are_unique(121_000, 'among ' . $driver->kind . "'s children$how");
}
forks_safely($_, q{}) for @drivers;
for my $trick (grep { $_->[0] eq 'python' } map { ([ $_, 'unhook', 'with no fork hook' ], [ $_, 'one-pid', 'with one PID' ]) } kinds())
{
	my $driver = Driver->start('python')->connect_to($url);
	$driver->ask($trick->[1]);
	forks_safely($driver, " $trick->[2]");
}

each_answers(\@drivers, 'threads 8 10000', qr/^ok/, 'eight threads or tasks share a client');
$_->kind =~ /python|asyncio/ ? $_->ask('pickle') : $_->connect_to($url) for @drivers;
each_answers(\@drivers, 'threads 4 10000', qr/^ok/, 'and two clients share a process');
Driver::are_unique(120_000 * @drivers, 'among threads, second clients and unpickled ones');

my @leavers = start_each();
$_->ask('atexit') for @leavers;
is($_->connect_to($url)->finish, q{}, $_->kind . ': a handler that runs at exit gets IDs') for @leavers;
Driver::are_unique(5000 * @leavers, 'among those');

SKIP:
{
	my @namespace = qw(unshare --user --map-root-user --pid --net --fork --kill-child);
	skip 'no user namespaces', 1 if system(@namespace, 'true') != 0;
	my @twins = map { $_->connect_to($url) } start_each(@namespace), start_each(@namespace);
	$_->order('take 30000') for @twins;
	$_->answer for @twins;
	Driver::are_unique(30_000 * @twins, 'among processes with one PID, one network address and one configuration');
}

if (!$ENV{SNOWFLAKE_EDITION})
{
	$server->sql('CREATE DATABASE other');
	$server->sql(
		q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('sonyflake2'); SELECT snowflake_set_pool('900-909');
		  ALTER SCHEMA public RENAME TO "Id%s ""x"""}, 'other');
	each_answers(\@drivers, qq{connect 600000 Id%s "x"\t} . url_of($server, 'other', 'postgres'), qr/^ok/, 'another schema');
	my $before = time;
	for my $id (map { (split q{ }, $_->ask('take 600'))[2] } @drivers)
	{
		is( $server->sql(
				"SELECT shard BETWEEN 900 AND 909 AND created_at BETWEEN to_timestamp($before - 60) AND now() + '30 s'
				 FROM snowflake_decode($id, 'sonyflake2')"),
			't', 'and another layout');
	}
}

done_testing();
