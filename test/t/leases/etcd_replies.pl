# Bad addresses, and replies from etcd that are bad, huge or lost, and a request that is late.
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Etcd;
use HTTP::Tiny;
use MIME::Base64 qw(encode_base64);
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Relay;
use Server;
use Test::More;

my $etcd = Etcd->create('etcd');
my $port = ($etcd->members)[0]{port};

# Its mode, if it has one, takes the place of etcd's reply.
my $forger = Relay->start(to => $port, on_reply => sub { $_[1] || $_[0] });
my $forged = 'etcd://127.0.0.1:' . $forger->port . '/snowflake';
my $reader = Server->create('reader', conf => ["snowflake.registry = '$forged'"]);
my $count = 'SELECT count(*) FROM snowflake_leases';
is($reader->sql($count), 0, 'an empty registry has no lease');

sub reply
{
	my ($body, $status) = @_;
	return sprintf "HTTP/1.1 %s\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nConnection: close\r\n"
	  . "Content-Length: %d\r\n\r\n%s", $status // '200 OK', length $body, $body;
}

sub with_key
{
	my (@pair) = @_;
	my ($key, $value) = map { encode_base64($_, q{}) } @pair;
	return reply(
		qq[{"header": {"cluster_id": "1", "revision": "2"}, "members": [{"ID": "1"}], "succeeded": true, "responses": [
		   {"response_range": {"count": "1", "kvs": [{"key": "$key", "value": "$value", "mod_revision": "2"}]}},
		   {"response_range": {}}, {"response_range": {}}]}]);
}

my $sound = with_key('/snowflake/shards', '[]');
$forger->set_mode($sound);
is($reader->sql($count), 0, 'a forged reply that is sound is taken');
for my $case (
	[ 'no HTTP', "hello\r\n\r\n", 'HTTP.*no JSON gateway' ],
	[ 'no members', $sound =~ s/members/numbers/r, 'malformed' ],
	[ 'no JSON', reply('<html>'), 'malformed' ],
	[ 'another shape', reply('[1]'), 'malformed' ],
	[ 'deep nesting', reply('{"header":' . '[' x 400_000 . ']' x 400_000 . '}'), 'malformed' ],
	[ 'too many items', reply('[' . '0,' x 1_000_001 . '0]'), 'malformed' ],
	[ '17 MB', reply(q{ } x (17 << 20)), 'larger than 16 MB' ],
	[ 'no Date', $sound =~ s/Date:/Data:/r, 'no Date header' ],
	[ 'a key left out', $sound =~ s/"count": "1"/"count": "2"/r, 'malformed' ],
	[ 'a key from elsewhere', with_key('/other/shards', '[]'), 'malformed' ],
	[ 'an error', reply("{\"message\": \"no\\u0000\xc3\xa9\"}", '503 No'), 'no\?\?\? \(HTTP 503\)' ],
	[ 'a shard out of range', with_key('/snowflake/shards', '[[0,65536,"",0,""]]'), 'damaged' ],
	[ 'overlapping runs', with_key('/snowflake/shards', '[[0,5,"",0,""],[5,6,"",0,""]]'), 'damaged' ],
	[ 'an endless fence', with_key('/snowflake/fence', '{"fence_ms":9223372036854775807,"cluster_id":""}'), 'damaged' ],
	[ 'a nameless holder', with_key('/snowflake/holders/' . 'a' x 32, '{}'), 'damaged' ])
{
	my ($name, $reply, $cause) = @{$case};
	$forger->set_mode($reply);
	like($reader->complaint($count), qr/08006: .*DETAIL: [^\n]*$cause/s, "a reply with $name is an error");
}
unlike($reader->complaint("SET ROLE pg_signal_backend; $count"), qr/127[.]0|^\z/, 'which tells other roles no address');

# A few releases of etcd list their members only to root.
my $refuser = Relay->start(
	to => $port,
	on_request => sub { $_[2]{lists_members} ||= $_[0] =~ m{/member/list}; $_[0] },
	on_reply => sub { $_[2]{lists_members} ? reply('{"message": "etcdserver: permission denied"}', '403 Forbidden') : $_[0] });
$reader->reconfigure("snowflake.registry = 'etcd://127.0.0.1:" . $refuser->port . "/snowflake'");
like($reader->complaint($count), qr/08006: .*3[.]5[.]28.*only root may list them: upgrade etcd/s,
	'a refusal to list the members names the releases that do so');

for my $case (
	[ 'etcd://127.0.0.1:1', 'needs a prefix' ],
	[ 'etcd:///a', 'host is missing' ],
	[ 'etcd://127.0.0.1:1,/a', 'host is missing' ],
	[ 'etcd://127.0.0.1:65536/a', 'port is malformed' ],
	[ 'etcd://127.0.0.1:1/a%00', 'cannot hold %00' ],
	[ 'etcd://127.0.0.1:1/a?colour=red', 'its parameters are' ],
	[ 'etcd://127.0.0.1:1/a?cacert=ca.pem', 'need etcds://' ],
	[ 'etcd://leaser@127.0.0.1:1/a', 'needs a password' ])
{
	my ($address, $rule) = @{$case};
	$reader->reconfigure("snowflake.registry = '$address'");
	like($reader->complaint($count), qr/not a valid etcd URL: .*$rule/, "$address is refused");
}

# A holder whose first endpoint carries out every write, and loses its reply.
my $loser = Relay->start(
	to => $port,
	on_request => sub { $_[2]{writes} ||= $_[0] =~ /request_put|request_delete/; $_[0] },
	on_reply => sub { $_[2]{writes} ? undef : $_[0] });
my $endpoints = '127.0.0.1:' . $loser->port . ",127.0.0.1:$port";
my $holder = Server->create('holder',
	conf => [ 'shared_preload_libraries = snowflake', "snowflake.registry = 'etcd://$endpoints/snowflake'" ]);
is($holder->sql('SELECT snowflake_timestamp(snowflake_nextval()) <= clock_timestamp()'),
	't', 'a grant whose reply was lost is taken up, with no fence');
ok(!$holder->log_contains(qr/could not renew/), 'in the same round');
is($holder->complaint('SELECT snowflake_revoke_lease(5)'), q{}, 'so is a revocation');
is($holder->sql($count), 0, 'which was carried out');

# A registry that seems restored, and whose Date is set by the test. Its clock may be 999 ms past that.
# The Date goes back once the fence is written, so that the span behind the fence stays empty.
my $second = time;
my $dater = Relay->start(
	to => $port,
	on_request => sub { $_[2]{writes} ||= $_[0] =~ /request_put/; $_[0] },
	on_reply => sub {
		my $offset = $_[1] || ($_[2]{writes} ? -2 : 0);
		my $date = POSIX::strftime('%a, %d %b %Y %H:%M:%S GMT', gmtime $second + $offset);
		return $_[0] =~ s/^Date: [^\r]*/Date: $date/mr;
	});
$etcd->ctl(qw(put /restored/fence), '{"fence_ms":0,"cluster_id":"another"}');
$reader->configure('shared_preload_libraries = snowflake', 'snowflake.lease_period = 10min',
	"snowflake.registry = 'etcd://127.0.0.1:" . $dater->port . "/restored'");
$reader->restart;
my $fence_ms;
Server::wait_until('there is a fence', sub { ($fence_ms) = $etcd->ctl(qw(get /restored/fence)) =~ /"fence_ms":([1-9]\d*)/ });
cmp_ok($fence_ms, '>=', 1000 * ($second + 602) + 999, 'a fence allows for a clock that is read in whole seconds');
my $first_call = $reader->launch('SELECT snowflake_nextval()');
$reader->await_waiter('SnowflakeLease');

# Longer than the two renewals that any call waits for.
$reader->wait_for(q{SELECT count(*) = 0 OR min(query_start) < now() - interval '2.5 s' FROM pg_stat_activity
	WHERE query = 'SELECT snowflake_nextval()'});
$dater->set_mode(3);
like(scalar $first_call->(), qr/^\d+\z/, 'and a first call waits until there is time behind the fence');

# A request for shard 7 is lost on its way, and arrives when another server has the shard.
my $stash = PostgreSQL::Test::Utils::tempdir() . '/request';
my $delayer = Relay->start(
	to => $port,
	on_request => sub {
		return $_[0] if $_[0] !~ /request_put/;
		append_to_file($stash, $_[0] =~ s/\A.*\r\n\r\n//sr . "\n");
		return;
	});
$reader->configure('snowflake.shard_id = 7', "snowflake.registry = 'etcd://127.0.0.1:" . $delayer->port . "/snowflake'");
$reader->restart;
$reader->wait_for_log(qr/could not renew/);
$reader->stop;
$holder->reconfigure('snowflake.shard_id = 7');
$holder->first_id_after_refusals;
my $late = HTTP::Tiny->new(no_proxy => '127.0.0.1')
  ->post("http://127.0.0.1:$port/v3/kv/txn", { content => (split /\n/, slurp_file($stash))[0] });
is($late->{status} . $holder->sql(q{SELECT holder ~ '^holder' FROM snowflake_leases}), '200t', 'a late write takes no shard');

# Each other shard is a run of its own, and together they are more than etcd takes in one request.
$holder->reconfigure(q{snowflake.shards = '} . join(q{,}, map { 2 * $_ } 0 .. 32_767) . q{'});
$holder->wait_for_log(qr/could not renew.*(request is too large|larger than max)/);
$holder->reconfigure(q{snowflake.shards = '6'}, 'snowflake.shard_id = 6');
like($holder->first_id_after_refusals, qr/^\d+$/, 'a request past the limit fails, and harms nothing');

done_testing();
