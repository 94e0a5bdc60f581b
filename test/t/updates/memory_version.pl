# The library does not use shared memory that a release with another layout of it has made.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(run_command system_or_bail);
use Server;
use Test::More;

my $server = Server->create('main');
my $module = $server->basedir . '/other_release.so';
system_or_bail(qw(c++ -shared -fPIC -w -o), $module, "$ENV{SOURCE_DIR}/test/other_release.cpp",
	map { '-I' . (run_command([ $ENV{BUILD_PG_CONFIG} // 'pg_config', $_ ]))[0] } qw(--includedir-server --includedir));

$server->sql("LOAD '$module'");
like($server->complaint('SELECT snowflake_nextval()'), qr/55000: .*shared memory has version 99.*Restart/s,
	'other shared memory is refused');
is($server->sql('SELECT snowflake_shard(1024)'), 1, 'IDs can still be read');
$server->restart;
like($server->next_id, qr/^\d+\z/, 'and a restart mends it');

done_testing();
