# Registries of both kinds, and servers that lease from them.
package Leases;

use strict;
use warnings;
use Carp;
use Etcd;
use Exporter 'import';
use Server;
use Test::More;

our @EXPORT_OK = qw(create_registry leasing_from store_of run_on_etcd start_issuing never_overlap);

my $is_on_etcd = 0;

# Runs a file of test/t/leases with its registries in etcd.
sub run_on_etcd
{
	my ($file) = @_;
	$is_on_etcd = 1;
	return do "$ENV{SOURCE_DIR}/test/t/leases/$file" // croak $@ || $!;
}

# Returns a server with the view `leases`. For etcd, that is one
# which leases nothing itself. Options: those of Server->create, and etcd, a cluster to use.
sub create_registry
{
	my (%options) = @_;
	my $etcd = delete $options{etcd};
	$etcd //= Etcd->create('etcd', has_clock => defined delete $options{clock}) if $is_on_etcd;
	$options{conf} = [ @{ $options{conf} // [] }, "snowflake.registry = '" . $etcd->url . q{'} ] if $etcd;
	my $registry = Server->create('registry', %options);
	$registry->{etcd} = $etcd;
	# The grants that the manual gives, with the extension off the search path.
	$registry->sql(
		q{DROP EXTENSION snowflake; CREATE SCHEMA "the registry";
		  CREATE EXTENSION snowflake SCHEMA "the registry";
		  CREATE VIEW leases AS TABLE "the registry".snowflake_leases;
		  CREATE ROLE leaser LOGIN; GRANT USAGE ON SCHEMA "the registry" TO leaser;
		  GRANT EXECUTE ON FUNCTION "the registry".snowflake_lease TO leaser});
	return $registry;
}

# What to crash, start, freeze, thaw, or set the clock of.
sub store_of
{
	my ($registry) = @_;
	return $registry->{etcd} // $registry;
}

# The settings of a holder that knows these nodes of its registry.
sub leasing_from
{
	my (@nodes) = @_;
	my $hosts = join q{,}, map { $_->host } @nodes;
	my $ports = join q{,}, map { $_->port } @nodes;
	my $address =
	  $nodes[0]{etcd} ? $nodes[0]{etcd}->url : "host=$hosts port=$ports dbname=postgres user=leaser";
	return 'shared_preload_libraries = snowflake', "snowflake.registry = '$address'";
}

# Has the server put IDs in its table `issued` whenever it has a lease. Returns what stops that.
sub start_issuing
{
	my ($server) = @_;
	$server->sql(
		q{CREATE TABLE issued (id bigint);
		  CREATE PROCEDURE issue() LANGUAGE plpgsql AS $$
		  BEGIN INSERT INTO issued SELECT snowflake_nextval() FROM generate_series(1, 50);
		  EXCEPTION WHEN SQLSTATE '55S03' THEN END $$});
	return $server->load(1, "CALL issue();\n\\sleep 10 ms\n");
}

# More than that no ID is a duplicate: the servers' IDs lie in stretches of time that follow one another.
sub never_overlap
{
	my ($name, @servers) = @_;
	my $end = 0;
	for my $server (@servers)
	{
		my ($least, $most, $is_unique) = split /[|]/,
		  $server->sql('SELECT min(id), max(id), count(*) = count(DISTINCT id) FROM issued');
		return fail($name) || diag($server->name . " issued from $least to $most, after $end")
		  if !$least || $least <= $end || $is_unique ne 't';
		$end = $most;
	}
	return pass($name);
}

1;
