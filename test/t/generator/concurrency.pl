# Many connections on one shard.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => ['snowflake.on_clock_rollback = error']);
$server->sql('CREATE UNLOGGED TABLE taken (client int, n int, id bigint)');

for my $clients (8, 16)
{
	$server->sql('TRUNCATE taken; SELECT snowflake_stats_reset()');
	my @running = map {
		$server->launch(
			"INSERT INTO taken SELECT $_, n, snowflake_nextval() FROM generate_series(1, 100000) n")
	} 1 .. $clients;
	is(join(q{}, map { ($_->())[1] } @running), q{}, "$clients connections meet no clock error");
	my $total = $clients * 100_000;
	is( $server->sql(
			q{SELECT count(DISTINCT id), count(*) FILTER (WHERE id <= previous)
			  FROM (SELECT id, lag(id) OVER (PARTITION BY client ORDER BY n) previous FROM taken) t}),
		"$total|0", 'no duplicate, and each connection ascends');
	is($server->sql('SELECT issued, clock_rollbacks FROM snowflake_stats'), "$total|0", 'all are counted');
}

# A starved caller would wait for tick after tick, until the batch was over.
my $batch = $server->launch('SELECT count(*) FROM (SELECT snowflake_nextval_batch(100000000)) ids');
my $batch_pid = $server->await_waiter('SnowflakeSequence');
is($server->sql('SELECT count(snowflake_nextval()) FROM generate_series(1, 20000)'),
	20_000, 'single calls get through beside a batch');
$server->sql("SELECT pg_cancel_backend($batch_pid)");
like(($batch->())[1], qr/57014/, 'the batch was still running, and can be cancelled');

# Databases share the shard's word.
my %layouts = (same => 'default', coarse => 'tick=10ms', narrow => 'javascript epoch=2020-01-01');
for my $name (sort keys %layouts)
{
	$server->sql("CREATE DATABASE $name");
	$server->sql("CREATE EXTENSION snowflake; SELECT snowflake_set_layout('$layouts{$name}')", $name);
}
my %running = map {
	$_ => $server->launch('SELECT snowflake_nextval() FROM generate_series(1, 30000)', $_)
} 'postgres', keys %layouts;
my %ids = map { $_ => [ split /\n/, $running{$_}->() ] } keys %running;
for my $group ([qw(postgres same)], ['coarse'], ['narrow'])
{
	my %distinct = map { $_ => 1 } map { @{ $ids{$_} } } @{$group};
	is(scalar keys %distinct, 30_000 * @{$group}, "unique in @{$group}");
}

my $memory = 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
my $session = $server->session;
my $many = 'SELECT count(snowflake_nextval(n % 64)) FROM (SELECT generate_series(1, 3000000) n) g';
$session->query_safe("$many; $memory");
my $before = $session->query_safe($memory);
is($session->query_safe($many), 3_000_000, 'a connection makes millions more IDs');
# The server's own caches come and go by a block or two. A byte for each ID would be 3 MB.
cmp_ok($session->query_safe($memory) - $before, '<', 64 * 1024, 'memory does not grow with IDs');
$session->quit;

is( $server->sql(
		'SET temp_file_limit = 0; SET work_mem = 64;
		 SELECT count(*) FROM (SELECT snowflake_nextval_batch(1000000)) ids'),
	1_000_000, 'a batch in a select list is not stored');

done_testing();
