# What the database, the network and the clocks do to the clients.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Driver qw(create_pool set_pool start_each url_of each_answers);
use Relay;
use Test::More;
use Time::HiRes qw(sleep);

my $server = create_pool(clock => '+0', conf => [q{listen_addresses = '127.0.0.1'}]);
my $url = url_of($server, 'postgres');
set_pool($server, 100, 100, '1 s');

sub time_of { my ($id) = @_; return ($id >> 23) + 1_735_689_600_000 }

sub take_along
{
	my (@drivers) = @_;
	$_->take(3000) for @drivers;
	return Driver::add_runs($server->sql(q{SELECT id || ' ' || id FROM snowflake_nextval_batch(100) id}));
}

sub each_comes_to
{
	my ($drivers, $pattern, $name) = @_;
	pass($_->kind . ": $name") for grep { $_->await('take 10', $pattern) } @{$drivers};
	return;
}

# The server and the clients share one wall clock, as on one machine.
my @drivers = map { $_->connect_to($url) } start_each('env', $server->clock->environment);
take_along(@drivers);
$server->set_clock('-0.016');
take_along(@drivers);
$server->crash;
each_comes_to(\@drivers, qr/^UnavailableError.*can be reached/, 'with the database away for over a period, it says so');
$server->set_clock('-0.032');
$server->start;
take_along(@drivers);
$_->crash for @drivers;
$server->set_clock('-0.048');
@drivers = map { $_->connect_to($url) } start_each();
take_along(@drivers);
Driver::are_unique(12_000 * @drivers, 'while the wall clock steps back, also across restarts');
$_->crash for @drivers;
$server->set_clock('+0');

my $relay = Relay->start(
	to => $server->port,
	on_reply => sub {
		my ($chunk, $mode, $notes) = @_;
		my $is_grant = $chunk =~ /lowest=/;
		return if $is_grant && $mode eq 'cut';
		sleep 1.2 if $is_grant && $mode eq 'late';
		$notes->{is_silent} ||= $is_grant && $mode eq 'silent';
		return $notes->{is_silent} ? q{} : $chunk;
	});
my $relayed = 'postgresql://shop@127.0.0.1:' . $relay->port . '/postgres';
@drivers = map { $_->connect_to($relayed, 2000) } start_each();
my @patient = map { $_->connect_to("$relayed?application_name=patient", 3_600_000) } start_each();
for my $mode (qw(cut silent))
{
	$relay->set_mode($mode);
	each_comes_to(\@drivers, qr/^UnavailableError/, "it stops when its replies are $mode");
	if ($mode eq 'silent')
	{
		$server->wait_for(q{SELECT count(*) = } . @patient . q{ FROM pg_stat_activity
		                    WHERE application_name = 'patient' AND state = 'idle' AND state_change < now() - interval '1 s'});
		is($_->finish, q{}, $_->kind . ': a request that hangs does not keep its process alive') for @patient;
	}
	$relay->set_mode(q{});
	take_along(@drivers);
}
# A late span has passed to others by the time that it arrives.
my @direct = map { $_->connect_to($url) } start_each();
$relay->set_mode('late');
each_comes_to(\@drivers, qr/^UnavailableError/, 'it has no use for replies that come after their spans');
take_along(@direct);
$relay->set_mode(q{});
take_along(@drivers, @direct);
Driver::are_unique(15_000 * @drivers, 'with replies that are lost or late');
$_->crash for @drivers, @direct;

# The last request of a killed client must not take a shard of the next pool.
$server->wait_for(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = 'shop'});

# From here on no span ends, so no call may fail.
set_pool($server, 200, 100, '30 min');
my $standby = $server->standby('standby');
$standby->stop;
@drivers = map { $_->connect_to($url) } start_each();
take_along(@drivers);
$server->crash;
each_answers(\@drivers, 'take 3000', qr/^ok/, 'with the database away for less than a period, it goes on');

# The standby never heard of those grants, and hands out the same shards.
$standby->start;
$standby->promote;
$server = $standby;
my @newcomers = map { $_->connect_to(url_of($server, 'postgres')) } start_each();
my %shards = map { $_->take >> 10 & 8191 => 1 } @drivers, @newcomers;
is(scalar keys %shards, scalar @drivers, 'a failover has lost the grants');
for my $driver (@newcomers)
{
	my $lead_ms = time_of($driver->take) - $server->sql('SELECT (extract(epoch FROM now()) * 1000)::bigint');
	ok($lead_ms > 900_000 && $lead_ms <= 1_800_000, $driver->kind . ': a new client runs ahead, by a period at most');
}
$_->order('take 30000') for @drivers;
$_->take(30_000) for @newcomers;
like($_->answer, qr/^ok/, $_->kind . ': an old one goes on') for @drivers;
Driver::are_unique(66_000 * @drivers, 'through the failover');

done_testing();
