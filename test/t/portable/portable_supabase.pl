# The manual's recipe for Supabase, with its command-line tool and a local server that is set up like the service's.
# Suite: frameworks
# Needs: postgresql-MAJOR-plpgsql-check
# Npm: test/frameworks/supabase
use strict;
use warnings;
use File::Copy qw(copy);
use File::Path qw(make_path);
use IPC::Run;
use JSON::PP qw(decode_json);
use List::Util qw(uniq);
use Manual qw(example);
use Portable;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my $server = Portable->create('main', conf => [q{listen_addresses = '127.0.0.1'}]);
plan skip_all => 'this PostgreSQL has no plpgsql_check' if !$server->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'plpgsql_check'});
$server->sql('CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE service_role; ALTER ROLE app SET search_path = public, extensions');
for my $database (qw(dev live))
{
	$server->sql("CREATE DATABASE $database OWNER app");
	$server->sql('CREATE SCHEMA extensions AUTHORIZATION app; GRANT USAGE ON SCHEMA extensions TO anon, authenticated;
		CREATE EXTENSION plpgsql_check SCHEMA extensions;
		ALTER DEFAULT PRIVILEGES FOR ROLE app IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated', $database);
}
my ($dev, $live) = map { 'postgresql://app:unused@127.0.0.1:' . $server->port . "/$_?sslmode=disable" } qw(dev live);

# It sends no telemetry and looks for no update.
my $project = PostgreSQL::Test::Utils::tempdir();
local @ENV{qw(DO_NOT_TRACK SUPABASE_TELEMETRY_DISABLED SUPABASE_NO_UPDATE_NOTIFIER HOME DATABASE_URL PATH)} =
  (1, 1, 1, PostgreSQL::Test::Utils::tempdir(), $dev, "$ENV{SOURCE_DIR}/test/frameworks/supabase/node_modules/.bin:$ENV{PATH}");

sub succeeds
{
	my ($name, $commands) = @_;
	ok(IPC::Run::run([ qw(sh -ec), $commands ], \undef, \my $output, \my $errors, init => sub { chdir $project }), $name);
	note $errors;
	return $output;
}

succeeds('a project is made', 'supabase init');
make_path("$project/supabase/migrations");
copy(Portable::path(), $project) or BAIL_OUT("cannot copy the file: $!");
succeeds('the recipe runs', example('docs/portable.md', 'supabase'));
append_to_file("$project/supabase/migrations/29990101000000_photos.sql",
	'CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id()); ALTER TABLE photos ENABLE ROW LEVEL SECURITY;
	 CREATE POLICY anyone ON photos USING (id > 0);');
succeeds('a later migration uses it', "supabase db push --remote='$_' --yes") for $dev, $live;
$server->sql(q{SELECT extensions.snowflake_set_pool('100-109')}, 'dev');
$server->sql('SELECT extensions.snowflake_set_shard(9)', 'live');
my $insert = 'INSERT INTO photos DEFAULT VALUES RETURNING extensions.snowflake_shard(id)';
is($server->as(anon => $insert, 'dev'), 5, 'the API\'s role inserts');
is($server->sql(q{SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace}, 'dev'), 0, 'and has no function to call');

my $lint = "supabase db lint --remote='$dev' --fail-on error";
succeeds('db lint finds no error', $lint);
my $advice = decode_json(succeeds('nor does db advisors', "supabase db advisors --remote='$dev' --fail-on error"));
is(join(q{ }, uniq map { $_->{name} } @{$advice}), 'function_search_path_mutable', 'whose one warning the manual explains');

$server->as(app => 'ALTER TABLE photos ADD caption text', 'dev');
my $diff = "supabase db diff --from '$live' --to '$dev' --output diff.sql >&2";
like(succeeds('db diff runs on public', "$diff --schema public; cat diff.sql"), qr/\A\s*ALTER TABLE [^;]*"caption" text;\s*\z/, 'and has only the user\'s change');
my $whole = succeeds('and on all schemas', "rm diff.sql; $diff; cat diff.sql");
like($whole, qr/recorded_shard/, 'which brings the other database\'s shard');
$server->as(app => "BEGIN; $whole COMMIT", 'live');
is($server->as(anon => $insert, 'live'), 9, 'but the target keeps its own');
like($server->complaint('CALL extensions.snowflake_reserve()', 'live'), qr/55000.*no pool/, 'and grants nothing of the other\'s pool');

done_testing();
