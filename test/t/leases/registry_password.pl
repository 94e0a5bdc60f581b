# A password in snowflake.registry stops IDs, and shows nowhere. One in a file works.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;
use Test::More;

my $holder = Server->create('holder', conf => ['shared_preload_libraries = snowflake']);
my $late = Server->create('late');
my $nowhere = $holder->basedir . '/nowhere';
my $in_url = $nowhere =~ s{/}{%2F}gr;
my $shown = q{SELECT * FROM snowflake_check(); SET ROLE pg_monitor;
	SELECT * FROM pg_settings WHERE name = 'snowflake.registry'};

my %causes = (
	"host=$nowhere password=sesame" => 'must not hold a password',
	"host=$nowhere sslpassword = ''sesame''" => 'must not hold a password',
	"postgresql://leaser:sesame\@$in_url/db" => 'must not hold a password',
	"postgresql://$in_url/db?password=sesame" => 'must not hold a password',
	"host=$nowhere password=open sesame" => 'is not a valid connection string',
	"postgresql://leaser:1/sesame\@$in_url/db" => 'is not a valid connection string',
	'etcd://leaser:sesame@127.0.0.1:1/a' => 'must not hold a password',
	'ETCDS://leaser:1/open?@sesame@127.0.0.1:1/a' => 'must not hold a password',
	'etcd://leaser@127.0.0.1:1/a?password=sesame' => 'must not hold a password');
for my $address (sort keys %causes)
{
	for my $server ($holder, $late)
	{
		$server->configure("snowflake.registry = '$address'");
		$server->restart;
		my $said = $server->complaint('SELECT snowflake_nextval()');
		like($said, qr/22023: snowflake.registry $causes{$address}.*HINT: .*passfile.*password_file/s,
			$server->name . " refuses $address");
		unlike($said . $server->sql($shown), qr/sesame/, 'and shows no password');
	}
}
like($holder->checked('lease'), qr/^error: .*must not hold a password|^error: .*not a valid/, 'the check gives the cause');
ok($holder->log_contains(qr/WARNING: .*must not hold a password/), 'and so does the log');
$holder->reconfigure("snowflake.registry = 'host=$nowhere password=sesame2'");
ok(!$_->log_contains(qr/sesame/), 'the log of ' . $_->name . ' has no password') for $holder, $late;

my $file = $holder->basedir . '/pgpass';
append_to_file($file, "*:*:*:leaser:sesame\n");
chmod oct 600, $file;
unlink $late->data_dir . '/pg_hba.conf';
$late->append_conf('pg_hba.conf', "local all leaser scram-sha-256\nlocal all all trust");
$late->reconfigure(q{snowflake.registry = ''});
$late->sql(q{CREATE ROLE leaser LOGIN PASSWORD 'sesame'; GRANT EXECUTE ON FUNCTION snowflake_lease TO leaser});
$holder->configure(sprintf q{snowflake.registry = 'host=%s port=%d dbname=postgres user=leaser passfile=%s'},
	$late->host, $late->port, $file);
$holder->restart;
like($holder->first_id_after_refusals, qr/^\d+$/, 'with the password in a file, it leases');

for my $shard_id (qw(5 auto))
{
	$holder->reconfigure(q{snowflake.shards = '5'}, "snowflake.shard_id = $shard_id");
	$holder->first_id_after_refusals;
	$holder->reconfigure('snowflake.shards = none');
	$late->wait_for('SELECT count(*) = 0 FROM snowflake_leases');
	like($holder->complaint('SELECT snowflake_nextval()'), qr/55S03/, "with the list none, $shard_id gives its lease back");
}
like($holder->checked('lease'), qr/^ok/, 'which is no fault');

done_testing();
