# A pool on the coordinator of a Citus cluster.
use strict;
use warnings;
use Citus qw(create_cluster);
use Pool qw(reserve);
use Test::More;

my ($coordinator, $worker) = create_cluster();
my $set_pool = q{SELECT snowflake_set_pool('1000-1099')};
like($coordinator->complaint($set_pool), qr/55S03.*Citus/s, 'without snowflake.shards, a node has no shards to lend');
$coordinator->reconfigure(q{snowflake.shards = '0,1000-1099'});
like($coordinator->complaint(q{SELECT snowflake_set_pool('0')}), qr/55S03/, 'its own shard is never one');
is($coordinator->complaint($set_pool), q{}, 'with it, the pool is set');
is(reserve($coordinator)->{shard}, 1000, 'and grants');
is( $coordinator->sql(
		q{CREATE TABLE events (tenant integer, id bigint DEFAULT snowflake_id());
		  SELECT create_distributed_table('events', 'tenant') \gset
		  INSERT INTO events (tenant) SELECT generate_series(1, 100); INSERT INTO events SELECT tenant FROM events;
		  SELECT count(DISTINCT id) FROM events WHERE snowflake_shard(id) < 1000}),
	200, 'while the nodes make IDs as before');
like($worker->complaint('CALL snowflake_reserve()'), qr/55000/, 'a worker has no pool');
like($worker->complaint('SELECT snowflake_id(1000)'), qr/55S03/, 'and its clients cannot name a shard of the coordinator\'s');

$coordinator->sql(q{SELECT snowflake_set_pool('none')});
is($coordinator->sql('SELECT snowflake_shard(snowflake_id(1050))'), 1050, 'the coordinator takes its shards back');
like($worker->complaint('SELECT snowflake_id(1050)'), qr/55S03: .* not owned/, 'which leaves no pool on a worker');

done_testing();
