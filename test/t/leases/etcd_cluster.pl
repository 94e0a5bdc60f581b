# Three members of etcd, under two servers that want one shard and issue all that they can.
# Suite: counterparts
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Etcd;
use Leases qw(create_registry leasing_from start_issuing never_overlap);
use Server;
use Test::More;

my $short = 'snowflake.lease_period = 3s';
my $etcd = Etcd->create('etcd', members => 3, can_isolate => 1);
my @members = $etcd->members;
my $registry = create_registry(etcd => $etcd);

sub holder
{
	my ($name, @known) = @_;
	my @conf = (leasing_from($registry), $short, "snowflake.registry = '" . $etcd->url(@known) . q{'});
	return Server->create($name, conf => \@conf);
}

# Returns once it has been granted more time than it has now, and has issued since.
sub goes_on
{
	my ($server, $name) = @_;
	$server->await_renewal(1);
	my $count = $server->sql('SELECT count(*) FROM issued');
	$server->wait_for("SELECT count(*) > $count FROM issued");
	return is($server->sql('SELECT lease_losses FROM snowflake_stats'), 0, $name);
}

sub stops
{
	my ($server) = @_;
	return $server->wait_for(q{SELECT detail ~ 'cannot be reached' FROM snowflake_check() WHERE name = 'lease'});
}

my $leader = $etcd->leader;
my @followers = grep { $_ != $leader } @members;
my $one = holder('one', $leader, @followers);
$one->next_id;
my $two = holder('two');
my @loads = map { start_issuing($_) } $one, $two;

$etcd->crash($leader);
goes_on($one, 'with the leader lost, the holder goes on through another member');
$etcd->start;

$etcd->freeze($followers[0]);
goes_on($one, 'and with a member that hangs');
$etcd->thaw;

$etcd->crash(@followers);
stops($one);
like($one->complaint('SELECT snowflake_nextval()'), qr/55S03/, 'with the quorum lost, it stops when its span ends');
like($registry->complaint('TABLE leases'), qr/08006: could not use the registry in etcd/, 'and the view fails');
$etcd->start;
goes_on($one, 'when the quorum is back, it still has its shard');
$_->() for @loads;
is($two->sql('SELECT count(*) FROM issued'), 0, 'the other server never had it');
$_->stop for $two, $one;

# The holder knows only the leader, which is then cut off from its peers.
$leader = $etcd->leader;
my $three = holder('three', $leader);
$three->first_id_after_refusals;
my $four = holder('four', grep { $_ != $leader } @members);
@loads = map { start_issuing($_) } $three, $four;
$etcd->isolate($leader);
$four->wait_for('SELECT count(*) > 1000 FROM issued');
stops($three);
pass(q{a holder that is left with the minority stops, and the majority's server succeeds it});
$etcd->isolate;
$three->wait_for('SELECT lease_losses = 1 FROM snowflake_stats');
$_->() for @loads;

$one->configure('snowflake.shard_id = 6');
$one->start;
never_overlap('no ID is a duplicate', $one, $three, $four);

done_testing();
1;
