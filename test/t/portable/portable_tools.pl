# The portable edition under Knex, Liquibase and plpgsql_check.
# Suite: frameworks
# Needs: default-jre-headless:java postgresql-MAJOR-plpgsql-check
# Npm: test/frameworks/migrations
use strict;
use warnings;
use File::Copy qw(copy);
use IPC::Run;
use Portable;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $tools = "$ENV{SOURCE_DIR}/test/frameworks/migrations";
my $server = Portable->create('main', conf => [q{listen_addresses = '127.0.0.1'}]);
my $bodies = q{SELECT md5(string_agg(pg_get_functiondef(oid), '' ORDER BY oid::regprocedure::text)) FROM pg_proc
	WHERE pronamespace IN ('public'::regnamespace, 'snowflake_portable'::regnamespace) AND NOT proname ^@ 'recorded_'};

sub installs
{
	my ($database, @command) = @_;
	$server->sql("CREATE DATABASE $database OWNER app");
	ok(IPC::Run::run(\@command, '<', \undef, '>&', \my $output), "$database runs the file") or diag 'see the log';
	note $output;
	return is($server->sql($bodies, $database), $server->sql($bodies), 'and changes nothing in it');
}

installs(knex => 'env', 'PGHOST=' . $server->host, 'PGPORT=' . $server->port, qw(PGUSER=app PGDATABASE=knex node), "$tools/knex.js", Portable::path());

my $folder = PostgreSQL::Test::Utils::tempdir();
my ($step) = slurp_file("$ENV{SOURCE_DIR}/docs/portable.md") =~ /`(<sqlFile .*?>)`/;
copy(Portable::path(), "$folder/snowflake.sql") or BAIL_OUT("cannot copy the file: $!");
append_to_file("$folder/changelog.xml", qq{<databaseChangeLog xmlns="http://www.liquibase.org/xml/ns/dbchangelog"
	xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://www.liquibase.org/xml/ns/dbchangelog
	http://www.liquibase.org/xml/ns/dbchangelog/dbchangelog-latest.xsd"><changeSet id="1" author="app">$step</changeSet></databaseChangeLog>});
# Only the open-source core is on the class path. It has the schema above, and secure parsing fetches none.
my @jars = grep { !/commercial/ } glob "$tools/node_modules/liquibase/dist/liquibase/internal/lib/*.jar";
installs(liquibase => qw(env LIQUIBASE_ANALYTICS_ENABLED=false java -cp), join(q{:}, @jars), 'liquibase.integration.commandline.LiquibaseCommandLine',
	"--search-path=$folder", qw(--secure-parsing=true update --changelog-file=changelog.xml --username=app),
	'--url=jdbc:postgresql://127.0.0.1:' . $server->port . '/liquibase');

SKIP:
{
	skip 'this PostgreSQL has no plpgsql_check', 2 if !$server->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'plpgsql_check'});
	$server->sql('CREATE SCHEMA linter; CREATE EXTENSION plpgsql_check SCHEMA linter');
	my $findings = q{SELECT p.oid::regprocedure, level, message
		FROM pg_proc p JOIN pg_language l ON l.oid = prolang AND lanname = 'plpgsql' LEFT JOIN pg_trigger ON tgfoid = p.oid,
		     linter.plpgsql_check_function_tb(p.oid, coalesce(tgrelid, 0), fatal_errors => false)
		WHERE pronamespace IN ('public'::regnamespace, 'snowflake_portable'::regnamespace)};
	is($server->sql("$findings AND level = 'error'"), q{}, 'plpgsql_check finds no error');
	$server->sql(q{CREATE FUNCTION broken() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM FROM missing; END'});
	like($server->sql($findings), qr/broken.*error/, 'though it does in a function that has one');
}

done_testing();
