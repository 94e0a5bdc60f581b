# etcd as its operators set it up and mend it.
# Suite: counterparts
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Etcd;
use Server;
use Test::More;

sub holder
{
	my ($name, $shard, $url) = @_;
	my @conf = ('shared_preload_libraries = snowflake', 'snowflake.lease_period = 10min', "snowflake.shard_id = $shard");
	return Server->create($name, conf => [ @conf, "snowflake.registry = '$url'" ]);
}

my $etcd = Etcd->create('etcd', members => 3);
my $leader = $etcd->leader;
my ($behind, $other) = grep { $_ != $leader } $etcd->members;
sub fence { return $etcd->ctl(qw(get /snowflake/fence)) }

# As 1.1 left it.
$etcd->ctl(qw(put /snowflake/shards []));
$etcd->ctl(qw(put /snowflake/fence), '{"fence_ms":0,"cluster_id":"' . $etcd->status($leader)->{ClusterID} . '"}');
my $first = holder('first', 1, $etcd->url);
$first->next_id;
like(fence(), qr/"fence_ms":0,"members":"\d+,\d+,\d+"/, 'a registry of 1.1 learns its members, with no fence');
$first->stop;

$etcd->crash($behind);
my $lost = holder('lost', 5, $etcd->url($leader, $other));
$lost->first_id_after_refusals;
$etcd->crash;
my $end = $lost->sql('SELECT snowflake_first_id(leased_until) FROM snowflake_stats');
$etcd->{flags} = ['--force-new-cluster'];
$etcd->start($behind);
my $heir = holder('heir', 5, $etcd->url($behind));
cmp_ok($heir->first_id_after_refusals, '>=', $end, 'a cluster that is forced from a member that was behind is fenced');
$etcd->crash;

my $closed = Etcd->create('closed', flags => ['--enable-grpc-gateway=false']);
my $reader = Server->create('reader', conf => [ "snowflake.registry = '" . $closed->url . q{'} ]);
like($reader->complaint('TABLE snowflake_leases'), qr/404.*JSON gateway.*enable-grpc-gateway/,
	'without its gateway, the error says how to turn that on');
$closed->crash;

SKIP:
{
	skip 'this etcd has one port for gRPC and HTTP', 2
	  if join(q{}, PostgreSQL::Test::Utils::run_command([qw(etcd --help)])) !~ /--listen-client-http-urls/;
	my $gateway = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
	my $split = Etcd->create('split', flags => ["--listen-client-http-urls=http://$gateway"]);
	$reader->reconfigure("snowflake.registry = '" . $split->url . q{'});
	like($reader->complaint('TABLE snowflake_leases'), qr/no JSON gateway.*--listen-client-http-urls/,
		'on a port for gRPC alone, the error says which to use');
	like(holder('guided', 1, "etcd://$gateway/snowflake")->first_id_after_refusals, qr/^\d+\z/, 'and that one leases');
}

done_testing();
