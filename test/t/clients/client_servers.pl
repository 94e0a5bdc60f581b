# What the servers that it meets do to a client: they make it wait, are silent, full or behind a pooler.
# Needs: cmake python3-psycopg pgbouncer
# Npm: test/clients
use strict;
use warnings;
use Driver qw(create_pool set_pool start_each url_of each_answers);
use IO::Socket::INET;
use List::Util qw(max);
use Pooler;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;
use Time::HiRes qw(sleep time);

my $server = create_pool(conf => [q{listen_addresses = '127.0.0.1'}]);
my $url = url_of($server, 'postgres');
set_pool($server, 100, 100, '1 s');
my $calls = q{FROM pg_stat_activity WHERE usename = 'shop' AND state = 'active'};

# Each connects under the name of its kind.
sub start_named
{
	my ($target) = @_;
	return map { $_->connect_to("$target?application_name=" . $_->kind, 2500) } start_each();
}

# The most calls that any client has under way, over the time in which it gives up on two.
sub most_calls
{
	my ($most, $until) = (0, time + 5);
	Server::wait_until('that time has passed', sub {
		$most = max($most, split /\n/, $server->sql("SELECT count(*) $calls GROUP BY application_name"));
		sleep 0.1;
		return time > $until;
	});
	return $most;
}

sub nothing_waits
{
	my ($name) = @_;
	return ok(eval { $server->wait_for("SELECT count(*) = 0 $calls"); 1 }, "nothing is left waiting $name");
}

my @drivers = start_named($url);
my $migration = $server->session;
$migration->query_safe(q{BEGIN; SELECT snowflake_set_pool('100-299', '1 s')});
cmp_ok(most_calls(), '<=', 1, 'while a migration holds the pool, each client has one backend at most');
$_->ask('close') for @drivers;
nothing_waits('once they are closed');
$migration->quit;
$_->crash for @drivers;

my $pooler = Pooler->start($server, user => 'shop', size => 20);
for my $way ([ $url, 'directly' ], [ url_of($pooler, 'postgres'), 'through PgBouncer' ])
{
	my ($target, $how) = @{$way};
	@drivers = start_named($target);
	$server->reconfigure(q{synchronous_standby_names = 'absent'});
	is(most_calls(), 1, "while a synchronous standby is missing, each client has one backend, $how");
	# The C++ driver destroys no client at its end.
	$_->ask('close') for grep { $target eq $url || $_->kind eq 'cpp' } @drivers;
	is($_->finish, q{}, $_->kind . ': its process ends') for @drivers;
	nothing_waits("by clients that were closed or have ended, $how");
	$server->command_ok([ 'psql', '-Xc', 'SELECT', $target ], "connections still work, $how");
	@drivers = start_each();
	each_answers(\@drivers, "connect 2500 \t$target", qr/^(Unavailable|PoolFull)Error/, 'a new client gives up');
	$_->finish for @drivers;
	nothing_waits("by those, $how");
	$server->reconfigure(q{synchronous_standby_names = ''});
}

$server->sql(q{CREATE ROLE noisy LOGIN IN ROLE shop; ALTER ROLE noisy SET default_text_search_config = nosuch;
	ALTER ROLE noisy SET log_statement = 'all'; ALTER ROLE noisy SET client_min_messages = log});
is($_->connect_to(url_of($server, 'postgres', 'noisy'))->finish, q{}, $_->kind . q{ prints none of the server's warnings})
  for start_each();

# The kernel takes connections for it, and nothing answers them.
my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 50);
my $standby = $server->standby('standby');
sub url_with { my (@ports) = @_; return 'postgresql://shop@' . join(q{,}, map { "localhost:$_" } @ports) . '/postgres' }

@drivers = start_each();
each_answers(\@drivers, "connect 3000 \t" . url_with($silent->sockport), qr/^UnavailableError.*(no answer from localhost|timed out after)/,
	'a silent host is given up');
each_answers(\@drivers, "connect 60000 \t" . url_with($standby->port), qr/^UnavailableError \[25006\].*standby/, 'a standby is named');
my @with_libpq = grep { $_->kind ne 'node' } @drivers;
my $several = "connect 12000 \t" . url_with($silent->sockport, $standby->port, $server->port);
each_answers(\@with_libpq, $several, qr/^ok/, 'of several hosts, it gets past a silent one and a standby');
each_answers([ grep { $_->kind eq 'node' } @drivers ], $_, qr/^SetupError.*list of hosts/, 'it says that it takes one host')
  for $several, "connect 1000 \tpostgresql:///postgres?host=localhost,localhost";
$_->crash for @drivers;

my $services = $server->basedir . '/services';
append_to_file($services, sprintf "[both]\nhost=localhost,%s\nport=%d,%d\nuser=shop\ndbname=postgres\n",
	$server->host, $standby->port, $server->port);
@drivers = grep { $_->kind ne 'node' } start_each('env', "PGSERVICEFILE=$services");
each_answers(\@drivers, "connect 60000 \tservice=both", qr/^ok/, 'the hosts may come from a service file');
$_->crash for @drivers;

# PgBouncer tells each client what its first server connection told it.
$pooler = Pooler->start($standby, user => 'shop');
my @ask_for_writable = ('psql', '-XAtc', 'SELECT 1', $pooler->connstr . ' target_session_attrs=read-write');
$standby->command_fails_like(\@ask_for_writable, qr/read-only/, 'PgBouncer meets a standby');
$standby->promote;
$standby->command_fails_like(\@ask_for_writable, qr/read-only/, 'and still reports one after the promotion');
@drivers = start_each();
each_answers(\@drivers, "connect 60000 \t" . url_of($pooler, 'postgres'), qr/^ok/, 'it gets a span all the same');
$_->crash for @drivers;
$standby->stop;

# There is room for six connections that are not a superuser's.
$server->configure('max_connections = 20', 'superuser_reserved_connections = 14');
$server->restart;
@drivers = start_named($url);
my @others = map { $server->session } 1 .. 6;
$_->await('take 1', qr/^UnavailableError.*connection slots/) for @drivers;
$_->quit for splice @others, 0, scalar @drivers;
my $kept = q{FROM pg_stat_activity WHERE usename = 'shop' AND query_start > backend_start + interval '0.3 s'};
$server->wait_for("SELECT count(*) = ${\ scalar @drivers} $kept");
my $backends = $server->sql("SELECT array_agg(pid ORDER BY pid) $kept");
pass('after a refusal, each client keeps its connection');
push @others, map { $server->session } @drivers;
my $position = -s $server->logfile;
Server::wait_until('each has looked for room again',
	sub { (() = slurp_file($server->logfile, $position) =~ /connection slots/g) >= @drivers });
$_->take(1000) for @drivers;
is($server->sql("SELECT array_agg(pid ORDER BY pid) $kept"), $backends, 'and goes on with it while the server is full');
$_->quit for @others;
$server->wait_for("SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = ANY ('$backends')");
pass('it gives the connection back once there is room');
$_->take(1000) for @drivers;
Driver::are_unique(2000 * @drivers, 'through all that');

done_testing();
