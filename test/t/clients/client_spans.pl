# What each client makes of the replies that it gets. They come from a script, not a server.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Driver qw(kinds start_each each_answers);
use List::Util qw(uniq);
use Test::More;
use Time::HiRes qw(sleep time);

# Four IDs a tick. An ID is 64 * time + 4 * shard + sequence.
my $layout = 'time=50 shard=4 sequence=2 tick=1ms epoch=1970-01-01T00:00:00.000Z lowest=sequence';
my $hour = 3_600_000;
my @drivers = start_each();

# Each row is a delay, a shard, a start, an end and the server's clock; and perhaps a layout.
sub script
{
	my (@rows) = @_;
	my $rows = join q{;}, map { join q{ }, @{$_}[ 0 .. 4 ], $_->[5] // $layout } @rows;
	$_->order("script 600000 $rows") for @drivers;
	return map { $_->answer } @drivers;
}

sub one_id { my ($driver) = @_; return (split q{ }, $driver->ask('take 1'))[1] }

# All the IDs that it will give, as TIME/SHARD/SEQUENCE with the time counted from an hour, and then the error.
sub drain
{
	my ($driver) = @_;
	my (@ids, $answer);
	while (@ids < 50 && ($answer = $driver->ask('take 1')) =~ /^ok (\d+)/)
	{
		push @ids, join q{/}, ($1 >> 6) - $hour, $1 >> 2 & 15, $1 & 3;
	}
	return join q{ }, @ids, $answer =~ /^(\w+)/;
}

sub ticks
{
	my (@ticks) = @_;
	return join q{ }, map { ("$_/0", "$_/1", "$_/2", "$_/3") } @ticks;
}

sub each_gives
{
	my ($ids, $name) = @_;
	like(drain($_), qr/^$ids \w+Error\z/, $_->kind . ": $name") for @drivers;
	$_->ask('close') for @drivers;
	return;
}

script([ 0, 3, $hour, $hour + 2, 0 ], [ 0, 3, $hour + 9, $hour + 10, 0 ], [ 0, 1, $hour + 10, $hour + 11, 0 ]);
each_gives(ticks(qw(0/3 1/3 9/3 10/1)), 'it runs ahead, steps over a gap, changes shard and stops at the end');

script([ 0, 3, $hour, $hour + 2, 0 ], [ 0, 1, $hour, $hour + 3, 0 ]);
each_gives(ticks(qw(0/3 1/3 2/1)), 'its IDs ascend, though a lower shard comes for the same time');

script([ 0, 3, $hour, $hour + 1, 0 ], map { [ 0, 4, $hour + 1, $hour + 2, 0, $layout =~ s/50/49/r ] } 1 .. 3);
each_gives(ticks('0/3'), 'it takes no span of another layout');

script([ 0, 3, $hour, $hour + 1, 0 ], map { [ 0, 4, 10, 20, 10 ] } 1 .. 500);
is(drain($_), ticks('0/3') . ' ClockError', $_->kind . ': nor one below its IDs') for @drivers;
$_->ask('close') for @drivers;

like($_, qr/^SetupError.*cannot read the reply/, 'a shard that does not fit is refused') for script([ 0, 16, 1, 2, 1 ]);
like($_, qr/^SetupError.*cannot read the reply/, 'and so is a layout that is none') for script([ 0, 1, 1, 2, 1, 'default' ]);
each_answers(\@drivers, "script 0 0 1 1 2 1 $layout", qr/^SetupError.*the timeout is 0/, 'and a timeout of 0');

# One reading of our clock is before the reply, and the other after the ID.
my $before = time;
script([ 0, 3, $hour, 2 * $hour, $hour ]);
for my $driver (@drivers)
{
	my $first_ms = one_id($driver) >> 6;
	Server::wait_until('its time moves', sub { (one_id($driver) >> 6) > $first_ms + 20 });
	my $passed_ms = (split q{ }, $driver->ask('take 4000'))[2] / 64 - $hour;
	cmp_ok($passed_ms, '<=', 1000 * (time - $before) + 2, $driver->kind . ': a burst does not run ahead of its clock');
}
each_answers(\@drivers, 'close', qr/^ok/, 'it closes');
each_answers(\@drivers, 'take 1', qr/^ClosedError/, 'and then gives no ID');

# The pauses vary where the signal strikes.
my %after_signal;
for my $round (1 .. 60)
{
	script([ 0, 3, 0, $hour, 0, $layout =~ s/sequence=2/sequence=8/r ]);
	$_->order('take 1000000000') for @drivers;
	sleep $round % 10 / 1000;
	$_->signal('USR2') for @drivers;
	$after_signal{ $_->kind }{ $_->answer =~ s/ .*//r }++ for @drivers;
}
is_deeply($after_signal{$_}, { ClosedError => 60 }, "$_: a signal handler closes it during a call") for kinds();

script([ 0, 3, 0, $hour, 0, $layout =~ s/sequence=2/sequence=10/r ]);
for my $driver (@drivers)
{
	my %by_time;
	Server::wait_until('20 ticks', sub { my $id = one_id($driver); $by_time{ $id >> 14 } //= $id; keys %by_time == 20 });
	cmp_ok(scalar(uniq map { $_ % 16 } values %by_time), '>', 1, $driver->kind . ': quiet ticks do not all start alike');
	$driver->ask('close');
}

# Had the second reply set the clock, the IDs of its span would start at 300, and not after 1,000.
script([ 0, 3, 0, 300, 0 ], [ 1000, 4, 300, $hour, 100 ]);
for my $driver (@drivers)
{
	my $id;
	Server::wait_until('the late span is in use', sub { (($id = one_id($driver)) >> 2 & 15) == 4 });
	cmp_ok($id >> 6, '>=', 1000, $driver->kind . ': a late reply does not set its clock back');
	$driver->ask('close');
}

script([ 0, 3, 0, 100, 0 ]);
like($_->await('take 1', qr/^(?!ok)/), qr/^UnavailableError.*the script has ended/, $_->kind . ': its span passes') for @drivers;

for my $driver (grep { $_->kind eq 'node' } @drivers)
{
	$driver->ask("script 600000 0 3 $hour @{[ $hour + 50 ]} 0 $layout;$hour 3 1 2 1 $layout");
	like($driver->ask('sync 201'), qr/^NotReadyError.*await next/, 'node: nextSync cannot wait for a function');
	is($driver->ask('last'), 'ok ' . (64 * ($hour + 49) + 15), 'but uses up the one that it has');
}
for my $driver (grep { $_->kind eq 'asyncio' } @drivers)
{
	like($driver->ask("turns script 600000 200 3 0 $hour 0 " . $layout =~ s/sequence=2/sequence=14/r =~ s/50/40/r),
		qr/^ok [1-9]/, 'asyncio: other tasks run while it waits');
	like($driver->ask('turns take 50000'), qr/^ok [1-9]/, 'and while a task does nothing but take IDs');
}
is($_->finish, q{}, $_->kind . ' ends') for @drivers;

done_testing();
