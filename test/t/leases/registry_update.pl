# The update turns the registry of the real 1.0 into today's.
# Releases: 1.0
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create_released('registry', '1.0');
my $leases = 'SELECT shard, holder, holder_id, span_start, span_end FROM snowflake_leases ORDER BY shard';
my $requests = 0;

sub ask
{
	return sprintf q{SELECT max(last_shard), max(fence) FROM snowflake_lease(md5('a')::uuid, 'a', %d, '{[0,9]}', false, 30000,
	                     (extract(epoch FROM clock_timestamp()) * 1000)::bigint, 0)}, ++$requests;
}

$server->sql('CREATE ROLE guest; CREATE DATABASE used TEMPLATE postgres; CREATE DATABASE fresh');
$server->sql(ask() . '; CREATE VIEW mine AS TABLE snowflake_leases; GRANT EXECUTE ON FUNCTION snowflake_lease TO guest', 'used');
my $before = $server->sql($leases, 'used');
$server->install_present_version;

$server->sql('ALTER EXTENSION snowflake UPDATE', $_) for qw(postgres used);
is($server->sql(q{SELECT count(*) FROM pg_tables WHERE tablename LIKE 'snowflake%'}),
	0, 'the update drops the tables of a database that is no registry');
is($server->sql($leases =~ s/snowflake_leases/mine/r, 'used'), $before, q{and keeps a registry's leases, and views of them});
is($server->sql('SET ROLE guest; ' . ask(), 'used'), '9|0', 'and its grants, and needs no fence');

$server->sql('DROP VIEW mine; REVOKE ALL ON FUNCTION snowflake_lease FROM guest', 'used');
$server->sql('CREATE EXTENSION snowflake; ' . ask(), 'fresh');
my @schemas = map { $server->dump_of($_, '-s') } qw(used fresh);
like($schemas[0], qr/CREATE TABLE public.snowflake_registry_fence/, 'its tables are dumped');
is($schemas[0], $schemas[1], 'as those of a fresh registry are');

done_testing();
