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

sub read_with
{
	my ($url) = @_;
	$reader->reconfigure("snowflake.registry = '$url'");
	return $reader->complaint('TABLE snowflake_leases');
}

append_to_file("$keys/wrong", "close sesame\n");
for my $case (
	[ 'a wrong password', $address =~ s/password\z/wrong/r, 'could not log in: etcdserver: authentication failed' ],
	[ 'no user', "etcds://$host/snowflake?$tls", 'user name is empty' ],
	[ 'another prefix', $address =~ s{/snowflake[?]}{/other?}r, 'permission denied' ],
	[ 'no password file', "$address.gone", 'could not read a line from the password_file' ],
	[ 'no client certificate', $address =~ s/&(cert|key)=[^&]*//gr, '(certificate|reset by peer|pipe)' ],
	[ 'a client certificate with a CN', $address =~ s/holder[.]/etcd./gr, 'CommonName' ],
	[ 'a server of another authority', $address =~ s/ca[.]crt/stranger.crt/r, 'issuer certificate' ],
	[ 'a server of another name', $address =~ s/127.0.0.1/localhost/r, '(subject name|host ?name)' ])
{
	my ($name, $url, $cause) = @{$case};
	like(read_with($url), qr/08006: .*DETAIL: [^\n]*$cause/s, "refused: $name");
}

# Certificates and their authority are replaced under the same names.
sub restart_etcd_with
{
	my (@extensions) = @_;
	$etcd->crash;
	certificate('etcd', '/CN=etcd', @signed, @extensions);
	return $etcd->start;
}

certificate('ca', '/CN=successor');
certificate('holder', '/O=snowflake', @signed);
my $position = -s $holder->logfile;
$etcd->crash;
$holder->wait_for_log(qr/could not renew/, $position);
restart_etcd_with();
$holder->wait_for_log(qr/reached the registry again/, $position);
like($holder->first_id_after_refusals, qr/^\d+$/, 'a holder goes on under a new authority');

restart_etcd_with(-addext => 'extendedKeyUsage = serverAuth');
like(read_with($address), qr/clientAuth.*JSON gateway/, 'a certificate that the gateway cannot use is named');

ok(!$_->log_contains(qr/sesame|eyJ/), 'the log of the ' . $_->name . ' has no password and no token') for $holder, $reader;

done_testing();
