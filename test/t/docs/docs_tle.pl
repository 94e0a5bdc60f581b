# The manual's way to install the portable edition by pg_tle, which neither Debian nor conda-forge has.
use strict;
use warnings;
use Manual qw(example);
use Portable;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($share) = run_command([qw(pg_config --sharedir)]);
plan skip_all => 'pg_tle is not installed for this server' if !-e "$share/extension/pg_tle.control";

my $server = Portable->create('main', conf => ['shared_preload_libraries = pg_tle']);
$server->sql('CREATE DATABASE hosted OWNER app');
$server->sql('CREATE EXTENSION pg_tle; GRANT pgtle_admin TO app', 'hosted');
$server->as(app => "\\cd '$ENV{SOURCE_DIR}'\n" . example('docs/portable.md', 'pg-tle'), 'hosted');
is($server->as(app => 'SELECT FROM snowflake_set_shard(5); SELECT snowflake_shard(snowflake_id())', 'hosted'),
	5, 'an ordinary role installs it, and makes an ID');
is( $server->sql(q{SELECT count(*) FROM pg_depend WHERE deptype = 'e' AND objid = 'snowflake_portable.word'::regclass}, 'hosted'),
	0, 'the generator\'s state is no part of the extension, so dumps have it');

done_testing();
