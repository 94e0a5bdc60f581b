# The ways into the portable edition that its page shows, and from it to the extension and back.
use strict;
use warnings;
use Manual qw(check_examples example);
use Portable;
use Test::More;

my $server = Portable->create('main', clock => '+0');
$server->install('manual');
check_examples($server, 'manual', 'docs/portable.md');

# The page's transaction needs a database that has made no ID. It runs on a table
# whose function ran while the clock was ahead.
my $recipe = example('docs/portable.md', 'instagram');
$server->as(app => q{
	CREATE SEQUENCE counter;
	CREATE FUNCTION next_id() RETURNS bigint RETURN ((extract(epoch FROM clock_timestamp()) * 1000)::bigint + 60000
	    - 1314220021721) << 23 | (1341 << 10) | nextval('counter') % 1024;
	CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT next_id(), n integer); INSERT INTO posts (n) SELECT generate_series(1, 500);}
	  . "$recipe DROP FUNCTION next_id; INSERT INTO posts (n) SELECT generate_series(501, 3000)");
is($server->sql('SELECT array_agg(n ORDER BY id) = array_agg(n ORDER BY n), array_agg(DISTINCT snowflake_shard(id)) FROM posts'),
	't|{1341}', 'IDs go on above those of Instagram\'s function');

$server->as(app => 'CREATE TABLE orders (id bigserial PRIMARY KEY); INSERT INTO orders VALUES (-3), (70); ALTER TABLE orders ALTER id SET DEFAULT snowflake_id()');
$server->as(app => 'INSERT INTO orders SELECT snowflake_nextval_batch(5000); ANALYZE orders');
my $purge = q{DELETE FROM orders WHERE snowflake_between(id, '-infinity', now() - '1 day'::interval)
	OR NOT snowflake_between(id, now() - '1 day'::interval, 'infinity') OR snowflake_timestamp(id) < now() - '1 day'::interval RETURNING id};
is($server->sql($purge), q{}, 'no purge by age matches a sequence\'s keys, though nothing is recorded');
$server->as(app => 'INSERT INTO orders VALUES (1e13); SELECT snowflake_set_old_keys(1e13::bigint)');
is($server->sql($purge), q{}, 'nor larger keys, once they are recorded');
for my $condition (q{snowflake_between(id, now() - interval '2 h', now() - interval '1 h')}, q{id >= snowflake_first_id(now() + '1 h')})
{
	like($server->sql("EXPLAIN SELECT * FROM orders WHERE $condition"), qr/orders_pkey.*Index Cond/s, "$condition uses the index");
}
unlike(
	$server->sql(q{EXPLAIN VERBOSE SELECT snowflake_timestamp(id), snowflake_shard(id), snowflake_sequence(id, 'twitter'),
		snowflake_timestamp(id, 'twitter'), snowflake_compose(now(), id, 0), snowflake_between(id, now(), now(), 'twitter') FROM orders}),
	qr/snowflake_(?!portable[.]bad_)[\w.]+[(]/, 'the readers inline, but for their refusals');

$server->sql('CREATE ROLE web');
$server->as(app => q{
	CREATE DOMAIN key AS bigint DEFAULT snowflake_id(7);
	CREATE TABLE events (id bigint DEFAULT snowflake_id(layout => 'instagram') CHECK (snowflake_shard(id, 'instagram') > 0),
	                     other key, n integer) PARTITION BY RANGE (id);
	CREATE TABLE all_events PARTITION OF events DEFAULT;
	CREATE INDEX by_time ON events (snowflake_timestamp(id, 'instagram')) WHERE snowflake_to_base62(id) > '0';
	ALTER INDEX all_events_snowflake_timestamp_idx RENAME TO own_name; COMMENT ON INDEX by_time IS 'kept';
	CREATE VIEW decoded WITH (security_barrier) AS SELECT id, d.* FROM events, snowflake_decode(id) d;
	CREATE VIEW counted AS SELECT count(*) FROM decoded; GRANT SELECT ON decoded TO web;
	CREATE POLICY mine ON events USING (snowflake_shard(id) = 7);
	CREATE FUNCTION code(bigint) RETURNS text RETURN snowflake_to_base32($1);
	SELECT snowflake_set_pool('100-109', '10 min'); GRANT EXECUTE ON PROCEDURE snowflake_reserve TO web;
	INSERT INTO events (n) SELECT generate_series(1, 100)});
$server->as(app => q{ALTER TABLE events ADD made timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'instagram')) STORED})
  if $server->pg_version >= 17;

# Each edition prints a layout in its own way.
sub schema
{
	my $dump = $server->dump_of('postgres', qw(-s -t events -t all_events -t decoded -t counted -t posts -t orders));
	$dump .= $server->sql(q{SELECT pg_get_functiondef('code'::regproc), pg_get_expr(typdefaultbin, 0), snowflake_current_layout(), snowflake_old_keys(),
		(SELECT count(*) FROM snowflake_pool), (SELECT bool_and(indisvalid) FROM pg_index) FROM pg_type WHERE typname = 'key'});
	return [ split /\n/, $dump =~ s/^\\.*//mgr =~ s/\(('[^']*')::text\)::/$1::/gr =~ s/'time=[^']*2011-08-24[^']*'/'instagram'/gr ];
}
my $schema = schema();
my $insert = 'INSERT INTO events DEFAULT VALUES RETURNING id';
my $editions = q{SELECT string_agg(nspname, ' ') FROM pg_namespace WHERE nspname ^@ 'snowflake'};

my ($remedy) = $server->run_file('to_extension.sql', 'postgres') =~ /55000.*Run (ALTER DATABASE .* = 1341),/s;
ok($remedy, 'the extension needs the shard as a setting');
$server->sql('ALTER DATABASE postgres SET snowflake.shard_id = 5');
like($server->run_file('to_extension.sql', 'postgres'), qr/55000.*= 1341/s, 'and not another shard');
like($server->checked('shard_id'), qr/^warning: .* is 5, and overrides .* 1341/, 'of which the check warns');
like($server->complaint('SELECT snowflake_set_shard(6)'), qr/55000: shard 6 would not be used/, 'no shard is recorded that would not be used');
$server->sql($remedy);
my $clock = 0;
for my $way ([ to_extension => 'snowflake_internal' ], [ to_portable => 'snowflake_portable' ], [ to_extension => 'snowflake_internal' ])
{
	my ($file, $internal) = ("$way->[0].sql", $way->[1]);
	my $before = $server->sql($editions);
	$server->sql('CREATE MATERIALIZED VIEW stuck AS SELECT snowflake_shard(1)');
	like($server->run_file($file, 'postgres'), qr/2BP01.*stuck/s, "$file names what it cannot carry");
	is($server->sql("DROP MATERIALIZED VIEW stuck; $editions"), $before, 'and then changes nothing');

	my $id = $server->sql($insert);
	my (undef, undef, $span_end) = split /[|]/, $server->as(web => 'CALL snowflake_reserve()');
	my $rows = $server->sql('SELECT sum(id) FROM decoded');
	$server->set_clock(sprintf '%+d', $clock -= 20);
	is($server->run_file($file, 'postgres'), q{}, "$file runs, with the clock behind");
	is($server->sql($editions), $internal, 'one edition is left');
	is_deeply(schema(), $schema, 'with the defaults, views, indexes, layout, old keys and pool');
	is($server->as(web => 'SELECT sum(id) FROM decoded'), $rows, 'and the rows');
	cmp_ok($server->as(app => $insert), '>', $id, 'IDs go on above the old edition\'s');
	like($server->complaint('SELECT snowflake_id(100)'), qr/55S03/, 'and not on the pool\'s shards');
	$server->set_clock(sprintf '%+d', $clock += 100);
	cmp_ok((split /[|]/, $server->as(web => 'CALL snowflake_reserve()'))[1], '>=', $span_end, 'a role keeps its grant, and gets a later span');
}

$server->sql('CREATE TABLE busy (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer)');
my $stop = $server->load(2, 'SET client_min_messages = error; INSERT INTO busy (n) SELECT generate_series(1, 50)');
for my $file (qw(to_portable.sql to_extension.sql))
{
	$server->set_clock(sprintf '%+d', $clock -= 2);
	Server::wait_until("$file gets its locks", sub { $server->run_file($file, 'postgres') !~ /55P03/ });
	my $rows = $server->sql('SELECT count(*) FROM busy');
	$server->wait_for("SELECT count(*) > $rows FROM busy");
}
is($stop->() . $server->sql($editions), 'snowflake_internal', 'writers go on through both changes, with no error');

$server->set_clock(sprintf '%+d', $clock += 4);
my ($shard, undef, $span_end) = split /[|]/, $server->sql('CALL snowflake_reserve()');
$server->sql(q{SELECT snowflake_set_pool('none')});
is($server->run_file('to_portable.sql', 'postgres') . $server->sql("SELECT snowflake_timestamp(snowflake_id($shard)) >= to_timestamp($span_end / 1000.0)"),
	't', 'a shard that has left the pool goes on after its span');

# The extension's records outlast it, as they do in its dumps.
$server->install('dropped', q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('twitter'), snowflake_set_old_keys(9e12::bigint); DROP EXTENSION snowflake});
is($server->sql(q{SELECT snowflake_current_layout() = 'twitter', snowflake_old_keys()}, 'dropped'), 't|9000000000000', 'the file takes over what a dropped extension recorded');

$server->install('unrecorded', 'ALTER DATABASE unrecorded SET snowflake.shard_id = 5');
is( $server->run_file('to_extension.sql', 'unrecorded')
	  . $server->sql(q{SELECT to_regproc('snowflake_recorded_old_keys')}, 'unrecorded')
	  . $server->run_file('to_portable.sql', 'unrecorded')
	  . $server->sql('SELECT snowflake_portable.recorded_old_keys()', 'unrecorded'),
	q{}, 'a change of edition does not record the bound on small keys');

$server->sql('CREATE DATABASE spread OWNER app; ALTER DATABASE spread SET snowflake.shard_id = 5');
$server->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_set_old_keys(1e13::bigint); SELECT snowflake_spread_old_keys('10-16')}, 'spread');
my $placed = q{SELECT key, snowflake_shard(key), snowflake_decode(key)
	FROM unnest('{-9223372036854775808, -8, -7, -1, 0, 1, 20000, 10000000000000, 10000000000001}'::bigint[]) key};
my $as_placed = $server->sql($placed, 'spread');
like($as_placed, qr/^-8\|16\|\(,16,\)$/m, 'the extension spreads old keys');
for my $file (qw(to_portable.sql to_extension.sql))
{
	is($server->run_file($file, 'spread') . $server->sql($placed, 'spread'), $as_placed, "they keep their shards after $file");
	next if $file ne 'to_portable.sql';
	like($server->complaint('SELECT snowflake_set_old_keys(NULL)', 'spread'), qr/55000: cannot change the bound/, 'where the bound stays');
}

done_testing();
