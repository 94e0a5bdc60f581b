# PgBouncer in transaction mode.
# Needs: pgbouncer
use strict;
use warnings;
use Server;
use Test::More;
use IPC::Run;

my $server = Server->create('main');
my ($host, $port, $folder) = ($server->host, $server->port, $server->basedir);

my $pooler_port = PostgreSQL::Test::Cluster::get_free_port();
PostgreSQL::Test::Utils::append_to_file("$folder/pgbouncer.ini", <<"END");
[databases]
postgres = host=$host port=$port user=postgres
[pgbouncer]
unix_socket_dir = $host
listen_port = $pooler_port
auth_type = any
pool_mode = transaction
default_pool_size = 1
END
local $ENV{PATH} = "$ENV{PATH}:/usr/sbin";
my $pooler = IPC::Run::start([ 'pgbouncer', "$folder/pgbouncer.ini" ], '<', \undef, '>&', "$folder/log");
END { local $? = 0; $pooler->kill_kill if $pooler }
Server::wait_until('PgBouncer listens', sub { -S "$host/.s.PGSQL.$pooler_port" });

my %tenants = map { $_ => $server->background_psql('postgres', extra_params => [ '-d', "port=$pooler_port" ]) } 11, 22;
my $shard = 'SELECT snowflake_shard(snowflake_nextval())';
is($tenants{11}->query_safe('SELECT pg_backend_pid()'), $tenants{22}->query_safe('SELECT pg_backend_pid()'),
	'two tenants share one server connection');
is_deeply([ map { $tenants{$_}->query_safe("BEGIN; SET LOCAL snowflake.shard_id = $_; $shard; COMMIT") } 11, 22, 11 ],
	[ 11, 22, 11 ], 'SET LOCAL keeps their shards apart');
is($tenants{22}->query_safe($shard), 5, 'and leaves nothing behind');
$tenants{11}->query_safe('SET snowflake.shard_id = 11');
is($tenants{22}->query_safe($shard), 11, 'where a plain SET leaks, as the manual warns');
$_->quit for values %tenants;

done_testing();
