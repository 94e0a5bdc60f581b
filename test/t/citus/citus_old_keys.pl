# Old keys in a distributed table have no time on any node, so no purge by age takes them.
use strict;
use warnings;
use Citus qw(create_node add_nodes);
use Test::More;

my @nodes = map { create_node($_) } qw(coordinator worker1 worker2);
my ($coordinator, $worker) = @nodes;
my $cutoff = q{now() - interval '1 day'};

# 500 old keys that are too large to be small keys, 20 IDs of last week, and 30 of now.
my $orders = q{CREATE TABLE orders (tenant int, id bigserial, PRIMARY KEY (tenant, id));
	SELECT create_distributed_table('orders', 'tenant');
	SELECT setval('orders_id_seq', 1e12::bigint); INSERT INTO orders (tenant) SELECT generate_series(1, 500);};
my $convert = q{SELECT snowflake_convert('orders', 'id'); INSERT INTO orders (tenant) SELECT generate_series(1, 30);};
my $aged = q{INSERT INTO orders SELECT n, snowflake_first_id(now() - interval '7 days') + n FROM generate_series(1, 20) n;};

my %queries = (
	'a condition on time' => "SELECT count(*) FROM orders WHERE snowflake_timestamp(id) < $cutoff",
	'its negation' => "SELECT count(*) FROM orders WHERE NOT snowflake_timestamp(id) >= $cutoff",
	'an aggregate' => "SELECT count(*) FILTER (WHERE snowflake_timestamp(id) < $cutoff) FROM orders",
	snowflake_between => "SELECT count(*) FROM orders WHERE snowflake_between(id, '-infinity', $cutoff)",
	snowflake_decode => "SELECT count(*) FROM orders WHERE (snowflake_decode(id)).created_at < $cutoff");
my %purges = (
	'by ID' => "id > snowflake_old_keys() AND id < snowflake_first_id($cutoff)",
	'by a subquery on time' => "id IN (SELECT id FROM orders WHERE snowflake_timestamp(id) < $cutoff OFFSET 0)");

for my $case ([ shared => q{SELECT snowflake_set_layout('instagram');} ], [ unshared => q{} ])
{
	my ($database, $layout) = @{$case};
	$_->sql("CREATE DATABASE $database") for @nodes;
	add_nodes($database, @nodes);
	$coordinator->sql("CREATE EXTENSION snowflake; $layout $orders", $database);

	# Its connections to the workers have read the catalog before there is an old key.
	my $session = $coordinator->session($database);
	is($session->query($queries{'an aggregate'}), 500, "$database layout: before the conversion, keys read as IDs");
	$coordinator->sql("$convert $aged", $database);
	is($session->query($queries{'an aggregate'}), 20, 'open connections to the workers learn of the old keys');
	$session->quit;

	is( $coordinator->sql(
			q{SELECT count(DISTINCT nodeport), sum(result::int) FROM pg_dist_shard_placement JOIN
			  run_command_on_shards('orders', 'SELECT count(*) FROM %s WHERE snowflake_timestamp(id) IS NULL') USING (shardid)},
			$database),
		'2|500', 'both workers hold old keys, and give them no time');
	for my $node ($coordinator, $worker)
	{
		is($node->sql($queries{$_}, $database), 20, $node->name . ": $_ finds only the aged IDs") for sort keys %queries;
		is( $node->sql(
				"BEGIN; DELETE FROM orders WHERE $purges{$_};
				 SELECT count(*) FILTER (WHERE id <= 1e12 + 500), count(*) FROM orders; ROLLBACK", $database),
			'500|530', $node->name . ": a purge $_ takes only those") for sort keys %purges;
	}
}

done_testing();
