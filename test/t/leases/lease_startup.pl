# Turning leases on, and a worker that cannot start.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use Server;
use Test::More;

my $next = 'SELECT snowflake_nextval()';
my $registry = create_registry();
my ($preload, $address) = leasing_from($registry);

my $server = Server->create('server');
my $session = $server->session;
$session->query_safe($next);
$server->reconfigure($preload, $address);
like($session->query_safe($next), qr/^\d+$/, 'IDs go on when the settings of leases arrive in one reload');
my $id = $server->next_id;
like($server->checked('lease'), qr/^warning: a restart is pending/, 'and the check says that a restart is pending');
$session->quit;

$server->reconfigure(q{shared_preload_libraries = 'auto_explain, snowflake_other'});
like($server->complaint($next), qr/55000: .*not preloaded/, 'with no such restart pending, IDs stop');
like($server->checked('lease'), qr/^error: .*not preloaded/, 'and the check says so');

$server->configure($preload, 'max_worker_processes = 0');
$server->restart;
my $refusal = $server->launch($next);
like($server->checked('lease'), qr/^error: .*max_worker_processes, which is 0/, 'the check names the missing slot');

my $preloaded = Server->create('preloaded', conf => [ $preload, 'snowflake.shard_id = 6' ]);
$preloaded->reconfigure($address);
like($preloaded->checked('lease'), qr/^warning: a restart is pending/, 'a preloaded server needs the restart too');
$preloaded->stop;
PostgreSQL::Test::Utils::system_or_bail('pg_ctl', '-D', $preloaded->data_dir, '-l', $preloaded->logfile,
	'-o', '-c shared_preload_libraries=', 'start');
like($preloaded->complaint($next), qr/55000: .*not preloaded/, 'no restart helps if the command line forbids preloading');
PostgreSQL::Test::Utils::system_or_bail('pg_ctl', '-D', $preloaded->data_dir, 'stop');

like(($refusal->())[1], qr/55S03: .*Raise max_worker_processes/s, 'a call names the missing slot');
$server->configure('max_worker_processes = 4');
$server->restart;
$server->issues_above($id, 'with a slot, the restart turns leases on');
is($registry->sql('SELECT shard FROM leases'), 5, 'as the registry shows');

done_testing();
