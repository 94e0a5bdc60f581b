# A role that is no superuser restores a dump, by the commands of docs/frameworks.md. The page's other
# recipes are the ones that the frameworks' tests run.
use strict;
use warnings;
use IPC::Run;
use Manual qw(example);
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Server;
use Test::More;

my $manual = slurp_file("$ENV{SOURCE_DIR}/docs/frameworks.md");
my ($templates, $commands) = map { example('docs/frameworks.md', $_) } qw(templates restore);
my $server = Server->create('main');
$server->sql('CREATE ROLE team LOGIN CREATEDB');

for my $schema (qw(public snowflake))
{
	my $home = "CREATE SCHEMA IF NOT EXISTS $schema AUTHORIZATION pg_database_owner;
		CREATE EXTENSION snowflake SCHEMA $schema;";
	$server->sql($templates =~ s/CREATE EXTENSION snowflake;/$home/r =~ s/SELECT /SELECT $schema./r);
	$server->sql('CREATE DATABASE shop');
	my $newest = $server->sql(
		"$home SET search_path = public, $schema;
		 SELECT snowflake_set_layout('twitter'), snowflake_set_old_keys(1000000000000), snowflake_set_pool('100-199') \\gset
		 GRANT EXECUTE ON PROCEDURE snowflake_reserve TO team;
		 CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_id());
		 COMMENT ON TABLE orders IS 'kept';
		 INSERT INTO orders DEFAULT VALUES RETURNING id", 'shop');
	system_or_bail(qw(pg_dump -Fc -f), $server->basedir . '/shop.dump', $server->connstr('shop'));

	local @ENV{qw(PGHOST PGPORT PGUSER)} = ($server->host, $server->port, 'team');
	my $has_run = IPC::Run::run([ qw(sh -ec), $commands ], '>&', \my $output, init => sub { chdir $server->basedir });
	ok($has_run && $output eq q{}, "the dump is restored, with the extension in $schema") or diag $output;
	is( $server->sql(
			"SET search_path = public, $schema; INSERT INTO orders DEFAULT VALUES RETURNING id > $newest;
			 SELECT count(*), obj_description('orders'::regclass), snowflake_current_layout() = 'twitter',
			   snowflake_old_keys() FROM orders;
			 SELECT count(*) FROM snowflake_check() WHERE status <> 'ok' OR name = 'pool'", 'shop_copy'),
		"t\n2|kept|t|1000000000000\n0", 'with its rows, comments, layout and old keys, and no pool');

	local $ENV{PGUSER} = 'postgres';
	$server->sql("ALTER DATABASE $_ IS_TEMPLATE false; DROP DATABASE $_") for qw(shop shop_copy for_restores with_snowflake);
}

my $programs = join q{}, map { slurp_file("$ENV{SOURCE_DIR}/test/frameworks/$_") }
  qw(alembic_site/models.py django_site/photos/models.py node/schema.js rails.rb);
my @recipes = grep { /\bids\b|schema_names|structure_dump/ } $manual =~ /^```(?:python|js|ruby)\n(.*?)^```/msg;
is(scalar(grep { index($programs, $_) >= 0 } @recipes) . ' of ' . @recipes, '5 of 5', 'the recipes are the ones that run');

done_testing();
