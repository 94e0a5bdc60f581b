# The manual's files for Prometheus's exporters, on a server where two databases have the extension.
# Suite: counterparts
# Needs: prometheus-postgres-exporter prometheus-sql-exporter
use strict;
use warnings;
use Etcd;
use HTTP::Tiny;
use Manual qw(example);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Server;
use Test::More;

my $server = Server->create('main', conf => [q{listen_addresses = '127.0.0.1'}]);
$server->sql('CREATE ROLE monitor LOGIN IN ROLE pg_monitor; CREATE DATABASE plain');
for my $database (qw(shop blog))
{
	$server->sql("CREATE DATABASE $database");
	$server->sql('CREATE EXTENSION snowflake; SELECT snowflake_nextval()', $database);
}
$server->complaint('SELECT snowflake_nextval(-1)');
$server->sql('DROP EXTENSION snowflake');
$server->sql('CREATE TABLE narrow (id integer DEFAULT snowflake_nextval())', 'blog');
my $address = 'monitor@127.0.0.1:' . $server->port;
my ($jobs, $queries) = map { example('docs/monitoring.md', $_) } qw(sql-exporter postgres-exporter);

# The program's last argument is the start of the flag that names its file.
sub scrape
{
	my ($file, @command) = @_;
	my $path = $server->basedir . "/$command[0].yml";
	append_to_file($path, $file);
	$command[-1] .= $path;
	my $listen = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
	my $pid = Etcd::spawn($command[0], @command, "--web.listen-address=$listen");
	my $page;
	Server::wait_until(
		"$command[0] has asked both databases",
		sub {
			$page = HTTP::Tiny->new(no_proxy => '127.0.0.1')->get("http://$listen/metrics");
			return $page->{status} == 500 || 2 <= (() = $page->{content} =~ /^\w*snowflake_check.*"columns"/mg);
		});
	kill 'KILL', $pid;
	waitpid $pid, 0;
	is($page->{status}, 200, "$command[0] serves its page");
	like($page->{content}, qr/^\w*snowflake\w*(?=.*issued).*shard="5".* 2$/m, 'with the count of IDs');
	like($page->{content}, qr/^\w*snowflake\w*(?=.*$_).*shard="5".* 0$/m, "its $_") for qw(lead_seconds lease_end);
	like($page->{content}, qr/^\w*snowflake_refusals.*sqlstate="22003".* 1$/m, 'the refused call');
	like($page->{content}, qr/^\w*snowflake_check.*"$_->[0]".*name="columns".* $_->[1]$/m, "and the check of $_->[0]")
	  for [ shop => 0 ], [ blog => 2 ];
	return;
}

local $ENV{DATA_SOURCE_NAME} = "postgresql://$address/shop?sslmode=disable";
scrape($queries, qw(prometheus-postgres-exporter --auto-discover-databases --extend.query-path=));
scrape($jobs =~ s/monitor\@localhost/$address/gr, qw(prometheus-sql-exporter --config.file=));

done_testing();
