# The Python and Node clients inside programs that patch, freeze, fork or starve them.
# Needs: cmake python3-psycopg python3-asyncpg python3-freezegun python3-gevent gunicorn uwsgi-plugin-python3
# Npm: test/clients
use strict;
use warnings;
use Driver qw(kinds program_of create_pool set_pool url_of);
use File::Basename;
use IO::Socket::INET;
use IO::Socket::UNIX;
use IPC::Run;
use Test::More;

my $server = create_pool();
set_pool($server, 100, 100, '1 s');
$server->sql(q{ALTER ROLE shop PASSWORD 'hunter2'});
unlink $server->data_dir . '/pg_hba.conf';
$server->append_conf('pg_hba.conf', "local all shop scram-sha-256\nlocal all all trust");
$server->restart;

my $url = url_of($server, 'postgres', 'shop:hunter2');
my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 50);
my $programs = "$ENV{SOURCE_DIR}/test/clients";
my $patience = $PostgreSQL::Test::Utils::timeout_default;
local @ENV{qw(PYTHONPATH PYTHONDONTWRITEBYTECODE DATABASE_URL NODE_NO_WARNINGS)} = ("$ENV{SOURCE_DIR}/clients/python", 1, $url, 1);
my %is_tested = map { $_ => 1 } kinds();

# Each case is a name in the program, the line that it must print, and what that shows. They mostly wait, so
# three run at once.
sub run_cases
{
	my ($program, @cases) = @_;
	while (my @batch = splice @cases, 0, 3)
	{
		my @outputs = (q{}) x @batch;
		my @runs = map {
			IPC::Run::start([ 'timeout', $patience, @{$program}, $batch[$_][0], $url, 'postgresql://shop@127.0.0.1:' . $silent->sockport ],
				'<', \undef, '>&', \$outputs[$_])
		} 0 .. $#batch;
		$_->finish for @runs;
		like($outputs[$_], qr/\A$batch[$_][1]\n\z/, "$batch[$_][0]: $batch[$_][2]") for 0 .. $#batch;
	}
	return;
}

my $unfrozen = 'IDs have the real time, and a timeout still ends a call';
run_cases([ '/usr/bin/python3', "$programs/hosts.py" ],
	[ loop_for_each_job => '12 IDs', 'no call fails for a loop that has ended' ],
	(map { [ $_ => 'present UnavailableError', $unfrozen ] } qw(frozen_first frozen_later asyncio_frozen_first asyncio_frozen_later)),
	(map { [ $_ => 'present waiting', 'IDs come, beside a request that waits' ] } qw(gevent_first gevent_later)),
	[ process_pool => '1100 IDs on [12] shards', 'the copies in a process share a shard' ],
	[ stuck_coroutine => 'UnavailableError called canceled', 'it is canceled before the next call' ],
	[ ids_in_handler => '0 repeated, True', 'a signal handler makes IDs too' ]) if $is_tested{python};

run_cases([ 'node', dirname(program_of('node')) . '/hosts.mjs' ],
	(map { [ $_ => 'present UnavailableError.*', $unfrozen ] } qw(sinon_first sinon_later sinonWithTicks_first node_first node_later)),
	(map { [ $_ => 'present', 'nextSync goes on past its span' ] } qw(seldomYields neverYields)),
	[ slowTurns => 'waited for', q{a blocked loop does not use up a request's time} ],
	[ stuckFunction => 'UnavailableError after 2 calls', 'no second request joins one that hangs' ],
	[ binary => 'SetupError.*text format. present', 'it works as a setting, and the mangled row of a pool is refused' ]) if $is_tested{node};

my $socket = $server->host . '/web';
my $web;
END { local $? = 0; $web->kill_kill if $web }

# Makes several requests at once, records their IDs, and returns the process that answered the last.
sub visit
{
	my $pid;
	my @lines = map { IO::Socket::UNIX->new($socket) } 1 .. 4;
	print {$_} "GET / HTTP/1.0\r\n\r\n" for @lines;
	for my $line (@lines)
	{
		local ($/, $SIG{ALRM}) = (undef, sub { die "the worker hangs\n" });
		alarm $patience;
		($pid, my @ids) = split q{ }, (<$line> =~ /^HTTP\S+ 200 .*?\r\n\r\n(.*)/s)[0] // q{};
		alarm 0;
		Driver::add_runs(join "\n", map { "$_ $_" } @ids);
	}
	return $pid;
}

my @uwsgi = (qw(uwsgi_python3 --master --die-on-term --http-socket), $socket, '--wsgi-file', "$programs/web.py");
my %webs = (
	'gunicorn --preload -k gevent' => [ qw(gunicorn --preload -k gevent --pythonpath), $programs, '-b', "unix:$socket", 'web' ],
	'uWSGI' => \@uwsgi,
	'uWSGI with threads' => [ @uwsgi, qw(--threads 2) ]);
for my $name ($is_tested{python} ? sort keys %webs : ())
{
	unlink $socket;
	$web = IPC::Run::start($webs{$name}, '<', \undef, '>&', $server->logfile . '.web');
	Server::wait_until("$name listens", sub { IO::Socket::UNIX->new($socket) });
	my $worker = visit();
	my $since = $server->sql('SELECT now()');
	$server->wait_for("SELECT now() > timestamptz '$since' + '1.5 s'");
	is(visit(), $worker, "$name: a worker goes on after a period without requests");
	kill 'KILL', $worker;
	isnt(visit(), $worker, "$name: so does the worker that takes its place");
	Driver::are_unique(24_000, "under $name");
	$web->kill_kill;
}

done_testing();
