# The portable edition through PgBouncer in transaction mode.
# Needs: pgbouncer
use strict;
use warnings;
use Pooler;
use Portable;
use Test::More;

my $server = Portable->create('main');
$server->sql('CREATE DATABASE pooled OWNER app');
my $folder = $server->basedir;
my $pooled = Pooler->start($server, user => 'app', size => 3, conf => ['server_reset_query_always = 1'])->connstr('pooled');
is($server->run_file('snowflake.sql', 'pooled', '-d', $pooled), q{}, 'the file installs');
$server->as(app => 'SELECT snowflake_set_shard(5); CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer)', 'pooled');
$server->command_ok([ qw(pgbench -n -c 16 -t 30 -f), write_script(), $pooled ], '16 clients share three connections');
is($server->sql('SELECT snowflake_shard(id), count(*) FROM photos GROUP BY 1 ORDER BY 1', 'pooled'),
	"5|9600\n7|480", 'each row has its own ID, on the shard that its transaction chose');

sub write_script
{
	PostgreSQL::Test::Utils::append_to_file("$folder/script", 'INSERT INTO photos (n) SELECT generate_series(1, 20);
		BEGIN; SET LOCAL snowflake.shard_id = 7; INSERT INTO photos DEFAULT VALUES; COMMIT;');
	return "$folder/script";
}

done_testing();
