# A database's layout: setting it, keeping it, and generating in it.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
my $next = 'SELECT snowflake_nextval()';
my $layout_is = 'SELECT snowflake_current_layout() =';
my $afresh = 'SET client_min_messages = error; DROP EXTENSION snowflake CASCADE;
	DROP FUNCTION IF EXISTS snowflake_recorded_layout; CREATE EXTENSION snowflake';

for my $layout (split(/\n/, $server->sql('SELECT name FROM snowflake_layouts')),
	'time=32 shard=21 sequence=10 tick=1s epoch=2016-09-20T00:00:00.123+08:00',
	'time=50 shard=3 sequence=0 lowest=shard')
{
	is( $server->sql(
			"$afresh; SELECT FROM snowflake_set_layout('$layout');
			 SELECT least(shards, 65536) - 1 AS top FROM snowflake_layout_info('$layout') \\gset
			 SELECT count(DISTINCT id), bool_and(shard = :top),
			        bool_and(created_at BETWEEN now() - interval '1 s' AND clock_timestamp())
			 FROM (SELECT snowflake_nextval(:top) UNION ALL SELECT snowflake_nextval_batch(299, :top)) ids(id),
			      snowflake_decode(id, '$layout')"),
		'300|t|t', "generates in $layout");
}
is($server->sql("$afresh; $layout_is 'default'"), 't', 'without the extension and its record, the layout is forgotten');

my $other = $server->session;
$other->query_safe("$layout_is 'default'");
is($server->sql("BEGIN; SELECT FROM snowflake_set_layout('tsid'); ROLLBACK; $layout_is 'default'"),
	't', 'setting it can be rolled back');
is($server->complaint(q{SELECT snowflake_set_layout('discord')}), q{}, 'setting it is quiet');
is($other->query_safe("$layout_is 'discord'"), 't', 'and reaches open connections');

$other->query_safe(q{BEGIN; SELECT snowflake_set_layout('twitter')});
my $caller = $server->launch(q{SELECT snowflake_shard(snowflake_nextval(), 'twitter')});
$server->wait_for('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$other->query_safe('COMMIT');
is(scalar $caller->(), 5, 'a first ID waits for a layout that is being set');

$server->sql($afresh);
$other->query_safe('BEGIN; SELECT snowflake_check()');
my $setter = $server->launch(q{SELECT snowflake_set_layout('twitter')});
$server->wait_for('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$other->query_safe("$next; ROLLBACK");
like(($setter->())[1], qr/55000/, 'a layout loses the race against a first ID');
$other->quit;

$server->sql(
	qq{$afresh; CREATE ROLE stranger; GRANT CREATE ON SCHEMA public TO stranger; SET ROLE stranger;
	   CREATE FUNCTION snowflake_recorded_layout() RETURNS text LANGUAGE sql AS \$\$SELECT 'twitter'\$\$});
is($server->sql("$layout_is 'default'"), 't', 'an ordinary role cannot plant a layout');
$server->sql("SELECT snowflake_set_layout('pgedge'); $next");
is($server->sql("$layout_is 'pgedge'"), 't', 'or keep one from being set');

$server->sql('DROP FUNCTION snowflake_recorded_layout');
like($server->complaint($next), qr/55000: .* record is lost/, 'a lost record stops IDs');
is($server->complaint("SELECT snowflake_set_layout('pgedge'); $next"), q{}, 'until it is put back');

$server->sql('CREATE TABLE routed (id bigint) PARTITION BY HASH (id snowflake_shard_ops)');
like($server->checked('routing'), qr/^error: .*public.routed[.] /, 'the check finds routing that does not fit');

my $file = $server->basedir . '/layouts';
is( $server->sql(
		"CREATE TABLE kept AS SELECT layout FROM snowflake_layouts;
		 COPY kept TO '$file' (FORMAT binary); COPY kept FROM '$file' (FORMAT binary);
		 SELECT count(*), count(*) FILTER (WHERE n = 2) FROM (SELECT count(*) n FROM kept GROUP BY layout) g"),
	'13|13', 'binary I/O round-trips');

$server->sql(
	qq{$afresh; SELECT snowflake_set_layout('instagram');
	   CREATE TABLE posts AS SELECT snowflake_compose(clock_timestamp(), 8191, 1023) AS id;
	   SELECT snowflake_convert('posts', 'id')});
$server->issues_above($server->sql('TABLE posts'), "Instagram's IDs convert in Instagram's layout");

$server->sql('CREATE DATABASE elsewhere');
is( $server->sql(
		q{CREATE SCHEMA "Odd One"; CREATE EXTENSION snowflake SCHEMA "Odd One"; SET search_path = '';
		  SELECT FROM "Odd One".snowflake_set_layout('twitter');
		  CREATE TABLE public.t (id serial);
		  SELECT count(*) FROM "Odd One".snowflake_convert('public.t', 'id');
		  SELECT count(*) FROM "Odd One".snowflake_convert('public.t', 'id');
		  INSERT INTO public.t DEFAULT VALUES RETURNING "Odd One".snowflake_between(id, '2025-01-01', 'infinity');
		  SELECT DISTINCT status FROM "Odd One".snowflake_check()}, 'elsewhere'),
	"4\n0\nt\nok", 'installs into any schema, and works off the search path');

my $binary = $server->basedir . '/binary';
like(
	$server->complaint(
		"COPY (SELECT decode(repeat('ff', 16), 'hex')) TO '$binary' (FORMAT binary);
		 CREATE TABLE received (layout snowflake_layout); COPY received FROM '$binary' (FORMAT binary)"),
	qr/22P03/, 'a bad layout in binary is refused');

done_testing();
