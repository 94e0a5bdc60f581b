# What open connections meet in a conversion, and how large one can be.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum = off', 'client_min_messages = error' ]);
$server->sql('CREATE ROLE author');

my %ways = (
	in_place => q{SELECT snowflake_convert_all('{orders.id}')},
	online => q{SELECT statement FROM snowflake_convert_online('{orders.id}') \gexec});
for my $way (sort keys %ways)
{
	# The functions are not the converting role's.
	$server->sql(
		qq{CREATE SCHEMA $way AUTHORIZATION author; SET search_path = $way, public;} . q{
		  CREATE TABLE log (id bigint);
		  CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.id); RETURN NEW; END';
		  SET ROLE author;
		  CREATE TABLE orders (id serial PRIMARY KEY, total integer);
		  CREATE TRIGGER note AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION note();
		  RESET ROLE;
		  CREATE FUNCTION place() RETURNS bigint LANGUAGE plpgsql AS $$
		      DECLARE made orders.id%TYPE; whole record;
		      BEGIN
		          INSERT INTO orders (total) VALUES (1) RETURNING id INTO made;
		          SELECT * INTO whole FROM orders WHERE id = made;
		          RETURN whole.id;
		      END$$});
	my $application = $server->session;
	$application->query_safe("SET search_path = $way; SELECT place()");
	$server->sql("SET ROLE author; SET search_path = $way, public; $ways{$way}");
	is($application->query('SELECT place() > 2 ^ 32, (SELECT count(*) FROM log)') . $application->{stderr},
		't|1', "$way: an open connection goes on with its trigger, record and %TYPE");
	$application->quit;
}

$server->sql('CREATE TABLE late (id bigserial PRIMARY KEY); INSERT INTO late VALUES (1)');
my $migration = $server->session;
$migration->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
$server->sql('INSERT INTO late VALUES (10000000000000)');
is($migration->query_safe(q{SELECT FROM snowflake_convert('late', 'id'); COMMIT; SELECT snowflake_old_keys()}),
	10_000_000_000_000, q{a key that is newer than the conversion's snapshot counts as old too});
$migration->quit;

$server->sql(
	q{CREATE TABLE halves (id serial PRIMARY KEY, half integer NOT NULL GENERATED ALWAYS AS (id / 2) STORED, note text);
	  INSERT INTO halves VALUES (8, DEFAULT, 'old')});
my $said = $server->complaint(q{SELECT statement FROM snowflake_convert_online('{halves.id}') \gexec});
like($said, $server->pg_version >= 17 ? qr/\A\z/ : qr/0A000: .*would move/, 'a generated column converts online from 17');
is($server->sql('TABLE halves'), '8|4|old', 'and keeps its place and its values');
if ($server->pg_version >= 18)
{
	$server->sql('CREATE TABLE thin (id serial CHECK (id > 0), half integer GENERATED ALWAYS AS (id / 2) VIRTUAL)');
	like($server->complaint(q{SELECT snowflake_convert('thin', 'id')}), qr/0A000: .*is a virtual column/,
		'a virtual one beside a check is an obstacle');
}

$server->sql('CREATE TABLE tenants (id serial PRIMARY KEY); INSERT INTO tenants DEFAULT VALUES');
my $spread = q{SELECT object FROM snowflake_survey('{tenants.id}') WHERE remedy ~ 'snowflake_spread_old_keys'};
is($server->sql($spread), q{}, 'with one shard, the survey does not ask to spread old keys');
$server->reconfigure(q{snowflake.shards = '0-15'});
is($server->sql($spread), 'public.tenants.id', 'with a list of shards it does');
is($server->sql("BEGIN; SELECT FROM snowflake_spread_old_keys('0-15'); $spread"), q{}, 'until they are spread');

my $other = $server->session;
$server->sql('CREATE TABLE watched (id serial)');
$other->query_safe('CREATE TEMP VIEW glance AS TABLE watched');
like($server->complaint(q{SELECT snowflake_convert('watched', 'id')}), qr/0A000: .*temporary view of another/,
	q{another connection's view is an obstacle});
$other->quit;

# A small lock table, so that it takes fewer views to fill it.
$server->configure('max_locks_per_transaction = 10');
$server->restart;
$server->sql(
	q{CREATE TABLE viewed (id serial PRIMARY KEY); SET synchronous_commit = off;
	  SELECT format('CREATE VIEW view%s AS TABLE viewed', generate_series(1, 1000)) \gexec});
my $convert = q{SELECT count(*) FROM snowflake_convert('viewed', 'id')};
my ($needed) = $server->complaint($convert) =~ /53200: .* max_locks_per_transaction is too low.*\nHINT: +Raise it to (\d+)/;
ok($needed, 'more views than the lock table holds are an obstacle');
$server->configure("max_locks_per_transaction = $needed");
$server->restart;
like($server->sql(q{SELECT problem FROM snowflake_survey('{viewed.id}', online => true) WHERE object = 'the swap'}),
	qr/^creates 1000 views .* for about [\d.]+ s/, 'the survey says how long their swap would take');
is($server->complaint($convert), q{}, 'the setting that it names is enough');

done_testing();
