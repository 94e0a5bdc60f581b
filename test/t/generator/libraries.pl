# Making and reading IDs takes only the main library. A release's installation is this test's own,
# so the test can take files out of it.
# Releases: 1.2
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->create_released('main', '1.2');
$server->install_present_version;
my $main_job = slurp_file("$ENV{SOURCE_DIR}/scripts/demo-sql/single.sql") =~ s/1000000/1000/r;
my $loaded = q{SELECT string_agg(DISTINCT name[1], ' ' ORDER BY name[1])
	FROM regexp_matches(pg_read_file('/proc/self/maps'), '/(snowflake\w*|libpq|libcurl)[.]so', 'g') name};
$server->sql("CREATE DATABASE $_") for qw(whole bare);
SKIP:
{
	skip 'only Linux lists the libraries of a process', 2 if !-e '/proc/self/maps';
	like($server->sql("$main_job; SELECT count(*) FROM snowflake_check(); $loaded", 'whole'), qr/\nsnowflake\z/,
		'making, reading and checking IDs loads no other library');
	like($server->sql("CREATE TABLE t (id serial); SELECT FROM snowflake_convert('t', 'id'); TABLE snowflake_leases; $loaded", 'whole'),
		qr/libpq snowflake snowflake_leases snowflake_tools\z/, 'a tool loads its own');
}

cmp_ok(unlink(glob $server->config_data('--pkglibdir') . '/snowflake_*'), '>=', 2, 'the other libraries are removed');
like($server->sql($main_job, 'bare'), qr/^1,000\|/m, 'the extension is still created, and makes and reads IDs');
is($server->sql(q{SELECT count(*) FROM snowflake_check() WHERE status <> 'ok'}, 'bare'), 0, 'the check is content');
like($server->complaint($_->[0], 'bare'), qr/58P01: could not load library "$_->[1]".*Install all/s, "what needs $_->[1] says so")
  for [ q{CREATE TABLE t (id serial); SELECT snowflake_convert('t', 'id')}, 'snowflake_tools' ], [ 'TABLE snowflake_leases', 'snowflake_leases' ];

$server->configure('shared_preload_libraries = snowflake', q{snowflake.registry = 'dbname=registry password=hunter2'});
$server->restart;
like($server->complaint('SELECT snowflake_id()', 'bare'), qr/58P01: snowflake.registry is set/, 'a server that cannot lease makes no ID');
unlike($server->sql('SHOW snowflake.registry'), qr/hunter2/, 'and shows no password');

done_testing();
