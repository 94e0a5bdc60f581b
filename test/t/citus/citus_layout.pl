# Every node of a Citus cluster has the coordinator's layout, or refuses.
use strict;
use warnings;
use Citus qw(create_node add_nodes);
use Test::More;

my @nodes = map { create_node($_) } qw(coordinator worker1 worker2);
my ($coordinator, $worker, $latecomer) = @nodes;
my $instagram = q{SELECT snowflake_set_layout('instagram');};
my $table = q{CREATE TABLE events (tenant int, id bigint DEFAULT snowflake_id());
	SELECT create_distributed_table('events', 'tenant');};

sub create_database
{
	my ($name) = @_;
	$_->sql("CREATE DATABASE $name") for @nodes;
	return $name;
}

sub has_everywhere
{
	my ($database, $layout, $name) = @_;
	return subtest $name => sub {
		is($_->sql("SELECT snowflake_current_layout() = '$layout'", $database), 't', 'on ' . $_->name) for @nodes;
		is( $coordinator->sql(
				"INSERT INTO events (tenant) SELECT generate_series(1, 100);
				 INSERT INTO events (tenant) SELECT tenant FROM events;
				 DELETE FROM events WHERE snowflake_timestamp(id, '$layout') NOT BETWEEN now() - interval '1 h' AND now() + interval '1 h';
				 DELETE FROM events WHERE id < snowflake_first_id(now() - interval '1 month');
				 SELECT count(DISTINCT id) FROM events WHERE snowflake_timestamp(id) > now() - interval '1 h'", $database),
			200, 'a purge by time takes no fresh row');
		is($coordinator->sql(q{SELECT * FROM snowflake_check_cluster() WHERE status <> 'ok'}, $database), q{}, 'the check passes');
	};
}

add_nodes(create_database('after'), $coordinator, $worker);
$coordinator->sql("CREATE EXTENSION snowflake; $instagram $table", 'after');
add_nodes('after', $coordinator, $latecomer);
has_everywhere(after => 'instagram', 'set under Citus, and a worker added later');

$coordinator->sql("CREATE EXTENSION snowflake; $instagram", create_database('before'));
my $dump = $coordinator->basedir . '/dump';
$coordinator->command_ok([ qw(pg_dump before -f), $dump ], 'a dump is taken without Citus');
add_nodes('before', @nodes);
$coordinator->sql($table, 'before');
has_everywhere(before => 'instagram', 'set before Citus was installed');
is( $worker->sql(
		q{SET citus.enable_ddl_propagation = off; CREATE TABLE ids AS SELECT 1e12::bigint id;
		  SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
		  SELECT date_part('year', snowflake_timestamp(id)) FROM ids}, 'before'),
	2011, 'also in a parallel scan');

add_nodes(create_database('restored'), @nodes);
$coordinator->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 restored -f), $dump ], 'the dump restores under Citus');
$coordinator->sql($table, 'restored');
has_everywhere(restored => 'instagram', 'from a dump');

add_nodes(create_database('unset'), @nodes);
$coordinator->sql("CREATE EXTENSION snowflake; $table", 'unset');
$worker->next_id('unset');
like($coordinator->complaint($instagram, 'unset'), qr/55000: cannot change the layout.*worker .* has made IDs/s,
	'a worker\'s IDs fix the layout');
has_everywhere(unset => 'default', 'never set');

my $session = $worker->session('before');
$coordinator->stop;
for my $call ('nextval()', 'timestamp(1)')
{
	like($worker->complaint("SELECT snowflake_$call", $_), qr/55000: could not confirm.*snowflake_set_layout/s,
		"$_: without a copy or a coordinator, a worker refuses $call")
	  for qw(before unset);
}
like($session->query(q{SELECT status FROM snowflake_check() WHERE name = 'layout'}), qr/error/, 'its check says so');
like($worker->next_id($_), qr/^\d+\z/, "$_: a worker with a copy needs no coordinator") for qw(after restored);
$coordinator->start;
is($session->query(q{SELECT snowflake_current_layout() = 'instagram'}), 't', 'a connection asks again');
$session->quit;
$coordinator->sql($instagram, 'before');
$coordinator->sql(q{SELECT snowflake_set_layout('default')}, 'unset');
$coordinator->stop;
like($worker->next_id($_), qr/^\d+\z/, "$_: the repair gives it a copy") for qw(before unset);
$coordinator->start;

$coordinator->sql("TRUNCATE events; SELECT run_command_on_all_nodes('SELECT snowflake_reset_horizon()'); $instagram", 'unset');
has_everywhere(unset => 'instagram', 'changed after a reset on every node');

$coordinator->sql('DROP TABLE events; DROP EXTENSION snowflake; CREATE EXTENSION snowflake;' . $table, 'after');
has_everywhere(after => 'instagram', 'the record outlives the extension on all nodes alike');

# As under 1.0, whose workers went by the default.
$_->sql('CREATE EXTENSION snowflake', create_database('mixed')) for $worker;
$worker->sql('SELECT snowflake_nextval(1)', 'mixed');
$coordinator->sql("CREATE EXTENSION snowflake; $instagram", 'mixed');
add_nodes('mixed', $coordinator, $worker);
like($worker->complaint('SELECT snowflake_timestamp(1)', 'mixed'), qr/55000: .* not made in the cluster's layout/,
	'a worker that has made IDs in another layout refuses');

$latecomer->sql(
	q{SET citus.enable_ddl_propagation = off; SELECT snowflake_reset_horizon();
	  CREATE OR REPLACE FUNCTION snowflake_recorded_layout() RETURNS text LANGUAGE sql AS $$SELECT 'twitter'$$}, 'restored');
like($coordinator->sql(q{SELECT name, detail FROM snowflake_check_cluster() WHERE status <> 'ok'}, 'restored'),
	qr/\Alayouts\|.*epoch=2010-/, 'the check finds unequal layouts');

done_testing();
