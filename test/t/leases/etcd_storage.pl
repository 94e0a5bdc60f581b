# etcd that is restored from a snapshot, or that fills with old revisions.
# Suite: counterparts
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Etcd;
use Server;
use Test::More;

my $etcd = Etcd->create('etcd', flags => ['--quota-backend-bytes=1000000']);

sub holder
{
	my ($name, $shard, $parameters) = @_;
	my @conf = ('shared_preload_libraries = snowflake', 'snowflake.lease_period = 10min', "snowflake.shard_id = $shard");
	return Server->create($name, conf => [ @conf, "snowflake.registry = '" . $etcd->url . ($parameters // q{}) . q{'} ]);
}

sub fence { return ($etcd->ctl(qw(get /snowflake/fence)) =~ /"fence_ms":(\d+)/)[0] }

sub lease_says
{
	my ($server, $pattern) = @_;
	return $server->wait_for("SELECT status || ': ' || detail ~ '$pattern' FROM snowflake_check() WHERE name = 'lease'");
}

# Returns an ID above all that it could have made.
sub crash_with_span
{
	my ($server) = @_;
	$server->next_id;
	$etcd->crash;
	my $end = $server->sql('SELECT snowflake_first_id(leased_until) FROM snowflake_stats');
	$server->crash;
	return $end;
}

my $witness = holder('witness', 1, '?max_revisions=2');
$witness->next_id;
my $snapshot = $etcd->save;
is(fence(), 0, 'a new registry has no fence');

# The same cluster id: only a holder that the snapshot lacks a renewal of can tell. The second
# renewal from now was surely sent after the snapshot.
$witness->await_renewal(0) for 1 .. 2;
my $end = crash_with_span(holder('lost', 5));
$etcd->restore($snapshot);
Server::wait_until('there is a fence', sub { fence() > 0 });
my $heir = holder('heir', 5);
cmp_ok($heir->first_id_after_refusals, '>=', $end, 'a holder that lives through a restore fences it');

# Another cluster id: anyone can.
$witness->stop;
$end = crash_with_span($heir);
$etcd->restore($snapshot, 'another token');
my $last = holder('last', 5, '?max_revisions=2');
cmp_ok($last->first_id_after_refusals, '>=', $end, 'a restore under a new cluster token is fenced by any server');

lease_says($last, '^warning: .*auto-compaction');
pass('an etcd that keeps its old revisions is a warning');

1 while $etcd->try_ctl(($etcd->members)[0], 'put', '/filler', 'x' x 100_000);
$last->wait_for_log(qr/could not renew.*database space exceeded/);
lease_says($last, 'unreachable');
like($last->next_id, qr/^\d+$/, 'a full etcd is an outage of the registry, which the span outlasts');

# The remedy of the manual.
$etcd->ctl(split q{ }) for 'compact --physical ' . $etcd->status($etcd->members)->{Revision}, 'defrag', 'alarm disarm';
$last->wait_for_log(qr/reached the registry again/);
is($last->sql('SELECT lease_losses FROM snowflake_stats'), 0, 'after a compaction the holder goes on');

done_testing();
