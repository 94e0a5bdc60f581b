# Clusters of a Citus that is installed for the chosen pg_config. Without one, the test is skipped.
package Citus;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Utils qw(run_command);
use Server;
use Test::More;

our @EXPORT_OK = qw(create_node add_nodes create_cluster);

plan skip_all => 'Citus is not installed' if !-f (run_command([qw(pg_config --sharedir)]))[0] . '/extension/citus.control';

# A server that can run Citus, and has neither extension yet.
sub create_node
{
	my ($name, %options) = @_;
	my $node = Server->create(
		$name, %options,
		conf => [
			'shared_preload_libraries = citus', 'snowflake.shard_id = auto', 'max_connections = 100',
			'max_prepared_transactions = 100', 'max_worker_processes = 30', 'citus.shard_count = 6',
			"listen_addresses = '127.0.0.1'", "citus.local_hostname = '127.0.0.1'",
			"citus.node_conninfo = 'sslmode=disable'", @{ $options{conf} // [] }
		]);
	$node->sql('DROP EXTENSION snowflake');
	return $node;
}

# Installs Citus in the database on each, and joins them. The first is the coordinator.
sub add_nodes
{
	my ($database, $coordinator, @workers) = @_;
	$_->sql('CREATE EXTENSION IF NOT EXISTS citus', $database) for $coordinator, @workers;
	$coordinator->sql("SELECT citus_set_coordinator_host('127.0.0.1', " . $coordinator->port . ')', $database);
	$coordinator->sql("SELECT citus_add_node('127.0.0.1', " . $_->port . ')', $database) for @workers;
	return;
}

# A coordinator and two workers, with both extensions.
sub create_cluster
{
	my (%options) = @_;
	my @nodes = map { create_node($_, %options) } qw(coordinator worker1 worker2);
	add_nodes('postgres', @nodes);
	$nodes[0]->sql('CREATE EXTENSION snowflake');
	return @nodes;
}

1;
