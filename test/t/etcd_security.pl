# etcd with TLS, client certificates, a user and tokens that expire.
# Suite: counterparts
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev openssl
use strict;
use warnings;
use Etcd;
use PostgreSQL::Test::Utils qw(append_to_file system_or_bail);
use Server;
use Test::More;

my $keys = PostgreSQL::Test::Utils::tempdir();

sub certificate
{
	my ($name, $subject, @options) = @_;
	return system_or_bail(qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2),
		'-subj', $subject, '-keyout', "$keys/$name.key", '-out', "$keys/$name.crt", @options);
}

certificate($_, "/CN=$_") for qw(ca stranger);
my @signed = ('-CA', "$keys/ca.crt", '-CAkey', "$keys/ca.key", '-addext', 'subjectAltName = IP:127.0.0.1');
certificate('etcd', '/CN=etcd', @signed);
certificate('holder', '/O=snowflake', @signed);
append_to_file("$keys/tokens", 'signs the tokens');
append_to_file("$keys/password", "open\@sesame\n");

my $etcd = Etcd->create(
	'etcd',
	scheme => 'https',
	flags => [
		"--cert-file=$keys/etcd.crt", "--key-file=$keys/etcd.key", "--trusted-ca-file=$keys/ca.crt",
		'--client-cert-auth', '--bcrypt-cost=4', "--auth-token=jwt,sign-method=HS256,priv-key=$keys/tokens,ttl=2s"
	],
	ctl_flags => [ "--cacert=$keys/ca.crt", "--cert=$keys/holder.crt", "--key=$keys/holder.key" ]);
my $host = $etcd->hosts;
my $tls = "cacert=$keys/ca.crt&cert=$keys/holder.crt&key=$keys/holder.key";
my $address = "etcds://leaser\@$host/snowflake?$tls&password_file=$keys/password";

my $holder = Server->create('holder', conf => [ 'shared_preload_libraries = snowflake', "snowflake.registry = '$address'" ]);
like($holder->next_id, qr/^\d+$/, 'a holder leases over TLS, before etcd asks for passwords');

# The user of the manual.
$etcd->ctl(split q{ })
  for 'role add snowflake', 'role grant-permission snowflake --prefix readwrite /snowflake/',
  'user add leaser:open@sesame', 'user grant-role leaser snowflake',
  'user add root:root', 'user grant-role root root', 'auth enable';
$holder->await_renewal(5);
ok(!$holder->log_contains(qr/could not renew/), 'it logs in, and again as tokens expire, with no failed renewal');

my $reader = Server->create('reader');

# A restart, as a reload would log the setting of a library that is not preloaded.
sub read_with
{
	my ($url) = @_;
	$reader->configure("snowflake.registry = '$url'");
	$reader->restart;
	return $reader->complaint('TABLE snowflake_leases');
}

my $login = 'etcds://leaser:open%40sesame';
is(read_with("$login\@$host/snowflake?$tls"), q{}, 'a password may stand in the URL');
for my $case (
	[ 'a wrong password', "${login}2\@$host/snowflake?$tls", 'could not log in: etcdserver: authentication failed' ],
	[ 'no user', "etcds://$host/snowflake?$tls", 'user name is empty' ],
	[ 'another prefix', "$login\@$host/other?$tls", 'permission denied' ],
	[ 'no password file', "$address.gone", 'could not read a line from the password_file' ],
	[ 'no client certificate', "$login\@$host/snowflake?cacert=$keys/ca.crt", '(certificate|reset by peer|pipe)' ],
	[ 'a client certificate with a CN', $address =~ s/holder[.]/etcd./gr, 'CommonName' ],
	[ 'a server of another authority', $address =~ s/ca[.]crt/stranger.crt/r, 'issuer certificate' ],
	[ 'a server of another name', $address =~ s/127.0.0.1/localhost/r, '(subject name|host ?name)' ])
{
	my ($name, $url, $cause) = @{$case};
	like(read_with($url), qr/08006: .*DETAIL: [^\n]*$cause/s, "refused: $name");
}
ok(!$_->log_contains(qr/sesame|eyJ/), 'the log of the ' . $_->name . ' has no password and no token') for $holder, $reader;

done_testing();
