# Uses each library of an image. scripts/test-image passes the settings by which the server finds them.
use strict;
use warnings;
use Etcd;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->create('main', conf => \@ARGV);
is(-e $server->config_data('--pkglibdir') . '/snowflake.so', undef, 'the installation itself has no extension') if @ARGV;
$server->sql('CREATE DATABASE job');
like($server->sql(slurp_file("$ENV{SOURCE_DIR}/scripts/demo-sql/single.sql"), 'job'), qr/^1,000,000\|/m, 'the main job runs');

$server->sql(q{CREATE TABLE notes (id serial PRIMARY KEY); INSERT INTO notes DEFAULT VALUES;
	SELECT snowflake_convert('notes', 'id')});
is($server->sql('INSERT INTO notes DEFAULT VALUES RETURNING snowflake_shard(id)'), 5, 'a tool converts a table');

my $etcd = Etcd->create('etcd');
$server->configure('shared_preload_libraries = snowflake', "snowflake.registry = '" . $etcd->url . q{'});
$server->restart;
$server->first_id_after_refusals;
like($server->sql('SELECT holder FROM snowflake_leases'), qr/^main/, 'the worker leases a shard in etcd');

done_testing();
