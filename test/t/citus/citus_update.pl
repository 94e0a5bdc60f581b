# A Citus cluster through the update from 1.1, and with what the extension keeps for a database.
# Releases: 1.1
use strict;
use warnings;
use Citus qw(create_node add_nodes);
use Test::More;

my $released = Server::installation_of('1.1');
my @nodes = map { create_node($_, install_path => $released) } qw(coordinator worker1 worker2);
my ($coordinator, $worker, $latecomer) = @nodes;
my $bound = 'SELECT snowflake_old_keys()';

sub spares_old_keys
{
	my ($database, $name) = @_;
	return subtest $name => sub {
		is($_->sql("$bound >= 500", $database), 't', $_->name . ' has the bound') for @nodes;
		is( $coordinator->sql(
				q{INSERT INTO orders (tenant) VALUES (1);
				  DELETE FROM orders WHERE id > greatest(snowflake_old_keys(), -1) AND id < snowflake_first_id(now() - interval '90 days');
				  SELECT count(*) FILTER (WHERE id <= 500), count(*) FILTER (WHERE snowflake_timestamp(id) < now() - interval '90 days')
				  FROM orders}, $database),
			'500|0', 'a purge takes no old key, and no worker gives one a time');
		is($coordinator->sql(q{SELECT * FROM snowflake_check_cluster() WHERE status <> 'ok'}, $database), q{}, 'the check passes');
	};
}

my $orders = q{CREATE TABLE orders (tenant int, id bigserial, PRIMARY KEY (tenant, id));
	INSERT INTO orders (tenant) SELECT generate_series(1, 500);};
my $distribute = q{SELECT create_distributed_table('orders', 'tenant');};
my $convert = q{SELECT snowflake_convert('orders', 'id');};

add_nodes('postgres', @nodes);
$coordinator->sql("CREATE EXTENSION snowflake; SELECT snowflake_set_layout('instagram'); $orders $convert $distribute");
my $id = $worker->next_id;
$coordinator->install_present_version;
$_->restart for @nodes;
$coordinator->sql('ALTER EXTENSION snowflake UPDATE');
is($_->sql(q{SELECT extversion, snowflake_current_layout() = 'instagram' FROM pg_extension WHERE extname = 'snowflake'}),
	'1.3|t', 'the update reaches ' . $_->name) for @nodes;
$worker->issues_above($id, 'IDs go on');
spares_old_keys(postgres => 'converted by 1.1');

$_->sql('CREATE DATABASE after; CREATE DATABASE before') for @nodes;
add_nodes('after', $coordinator, $worker);
$coordinator->sql("CREATE EXTENSION snowflake; $orders $distribute $convert", 'after');
add_nodes('after', $coordinator, $latecomer);
spares_old_keys(after => 'converted under Citus, and a worker added later');

$coordinator->sql("CREATE EXTENSION snowflake; $orders $convert", 'before');
add_nodes('before', @nodes);
$coordinator->sql($distribute, 'before');
spares_old_keys(before => 'converted before Citus was installed');
$coordinator->sql(q{SELECT snowflake_set_layout('default')}, 'before');
spares_old_keys(before => 'once the workers have a copy of the layout');

is($coordinator->sql(q{SELECT FROM snowflake_create_key('links'); SELECT snowflake_decrypt_with(snowflake_encrypt_with(7, 'links'), 'links')}),
	7, 'the coordinator keeps a key');

my $pool = q{SELECT snowflake_set_pool('1000-1099')};
like($coordinator->complaint($pool), qr/55S03: .*snowflake.shards/s, 'a pool needs a list of shards');
$coordinator->reconfigure(q{snowflake.shards = '0, 1000-1099'});
$coordinator->sql($pool);
like($coordinator->sql('CALL snowflake_reserve()'), qr/^1000\|/, 'and then lends them');
like($coordinator->complaint('SELECT snowflake_id(1000)'), qr/55S03/, 'which the coordinator does not use');
like($worker->complaint('SELECT snowflake_id(1000)'), qr/55S03/, 'nor does a worker');
like($coordinator->sql(q{SELECT result FROM run_command_on_workers('SELECT snowflake_id(1000)')}),
	qr/\A(.*shard 1000 is (not owned|in the pool).*\n?){2}\z/, 'nor does work that Citus sends to the workers');

done_testing();
