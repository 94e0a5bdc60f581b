# PgBouncer in transaction mode.
# Needs: pgbouncer
use strict;
use warnings;
use Pooler;
use Server;
use Test::More;

my $server = Server->create('main');
my $pooler = Pooler->start($server);

my %tenants = map { $_ => $server->background_psql('postgres', extra_params => [ '-d', $pooler->connstr ]) } 11, 22;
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
