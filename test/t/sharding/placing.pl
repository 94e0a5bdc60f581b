# Placing rows: the shard of a new tenant, of its children, and of an old key.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [q{snowflake.shards = '0-15'}]);
$server->sql(
	q{CREATE ROLE app; CREATE ROLE stranger; GRANT CREATE ON SCHEMA public TO app; SET ROLE app;
	  CREATE TABLE tenants (id bigserial PRIMARY KEY);
	  CREATE TABLE "Order s" (id bigserial PRIMARY KEY, "tenant Id" bigint REFERENCES tenants, note text);
	  INSERT INTO tenants SELECT generate_series(1, 1000) UNION ALL VALUES (20000), (-3);
	  INSERT INTO "Order s" ("tenant Id") VALUES (7);
	  SELECT FROM snowflake_convert('tenants', 'id');
	  ALTER TABLE tenants ALTER id SET DEFAULT snowflake_id(snowflake_pick_shard())});

sub refuses
{
	my ($sql, $pattern, $name) = @_;
	return like($server->complaint($sql), $pattern, $name);
}

my $colocate = q{SET ROLE app; SELECT count(*) FROM snowflake_colocate('"Order s"', 'tenant Id')};
cmp_ok($server->sql($colocate), '>', 2, 'one call converts a serial key and colocates it');
is($server->sql($colocate), 0, 'and a second does nothing');

# Old keys
my $add = 'INSERT INTO "Order s" ("tenant Id") VALUES';
refuses("$add (20000)", qr/55S03: shard 19 /, 'by its bits, tenant 20,000 is on a shard of no server');
like($server->sql(q{SET ROLE stranger; SELECT status, detail FROM snowflake_check() WHERE name = 'spread'}),
	qr/^warning\|old keys in .*public.tenants.id.*snowflake_spread_old_keys/, 'the check says what to do');
refuses(q{SET ROLE app; SELECT snowflake_spread_old_keys('0-15')}, qr/42501/, 'spreading takes a grant');
refuses("SELECT snowflake_spread_old_keys($_->[0])", qr/$_->[1]/, "$_->[0] is refused")
  for [ q{'0-3,8'}, '22023.*not one range' ], [ q{''}, '22023' ], [ 'NULL', '22023' ], [ q{'9-2'}, '22023' ], [ q{'0-8192'}, '22003' ];
my $routed = 'CREATE TABLE routed (id bigint) PARTITION BY HASH (id snowflake_shard_ops)';
refuses("BEGIN; $_->[0]; SELECT snowflake_spread_old_keys('0-15')", qr/55000: cannot spread.*$_->[1]/s, "it is refused beside $_->[1]")
  for [ $routed, 'snowflake_shard_ops' ], [ q{SELECT FROM snowflake_seal('3', ARRAY['tenants.id', '"Order s"."tenant Id"'])}, 'seal' ];

$server->sql(q{SELECT snowflake_spread_old_keys(' 8 - 15 '), snowflake_spread_old_keys('8-11,12-15')});
is($server->sql(q{SELECT min(n), max(n), count(*) FROM (SELECT count(*) n FROM tenants WHERE id BETWEEN 1 AND 1000 GROUP BY snowflake_shard(id)) s}),
	'125|125|8', 'old tenants are spread evenly');
is($server->sql(q{SELECT snowflake_shard(20000), snowflake_shard(-3), snowflake_shard(20000, 'default'), snowflake_decode(20001), snowflake_decode(-3)}),
	'8|13|19|(,9,545)|(,13,)', 'a call that names a layout still reads the bits');
is($server->checked('spread'), q{}, 'the check is content');
like($server->sql("BEGIN; $routed; SELECT status, detail FROM snowflake_check() WHERE name = 'routing'"), qr/^error.*not spread/,
	'until a table routes by the bits');
refuses(q{SELECT snowflake_spread_old_keys('0-15')}, qr/55000.*spread over shards 8-15/s, 'colocated keys keep the range as it is');
refuses(q{SELECT snowflake_set_layout('twitter')}, qr/55000.*have been spread/s, 'and the range keeps the layout');

# New rows
is( $server->sql(q{WITH t AS (INSERT INTO tenants SELECT FROM generate_series(1, 2000) RETURNING id)
		SELECT range_agg(int4range(snowflake_shard(id), snowflake_shard(id), '[]')) FROM t}),
	'{[0,5),[6,16)}', q{new tenants get every shard but the server's own});
is( $server->sql(qq{SET ROLE app; INSERT INTO "Order s" ("tenant Id") SELECT id FROM tenants; COPY "Order s" ("tenant Id") FROM stdin;\n20000\n\\.
		SELECT count(*), count(*) FILTER (WHERE snowflake_shard(id) = snowflake_shard("tenant Id")) FROM "Order s" WHERE id > snowflake_old_keys()}),
	'3003|3003', q{each child is on its parent's shard});
is($server->sql("$add (NULL) RETURNING snowflake_shard(id)"), 5, q{a row with no parent is on the server's});
my $give = 'INSERT INTO "Order s" VALUES';
refuses("$give (snowflake_id(9), 8)", qr/23514.*on shard 9.*on shard 8/s, 'a new ID of another shard is refused');
refuses('UPDATE "Order s" SET id = snowflake_id(9) WHERE id = 1', qr/23514/, 'in an update too');
is($server->complaint("$give (snowflake_id(8), 8), (55, 8); UPDATE \"Order s\" SET \"tenant Id\" = 9, id = id WHERE \"tenant Id\" = 8"),
	q{}, 'one of that shard, an old key and a change of parent are not');
refuses(
	qq{BEGIN; CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW."tenant Id" := 9; RETURN NEW; END';
	   CREATE TRIGGER tenant BEFORE INSERT ON "Order s" FOR EACH ROW EXECUTE FUNCTION late(); $add (NULL)},
	qr/23514.*sorts before snowflake_colocate/s, 'a later trigger that sets the parent cannot misplace a row');
refuses("BEGIN; REVOKE ALL ON FUNCTION snowflake_nextval(bigint) FROM PUBLIC; SET ROLE app; $add (8)", qr/42501/,
	'the trigger is no way round a revoked generator');
is($server->sql('BEGIN; ALTER TABLE "Order s" RENAME id TO key; ALTER TABLE "Order s" RENAME "tenant Id" TO owner;
	INSERT INTO "Order s" (owner) VALUES (10) RETURNING snowflake_shard(key)'), 10, 'the triggers follow a rename');
like($server->sql(q{BEGIN; CREATE TABLE lines (order_id integer REFERENCES "Order s"); SELECT detail FROM snowflake_check() WHERE name = 'columns'}),
	qr/too narrow.*lines.order_id/, 'the check takes the key for an ID column');

# Filters and seals
my $filter = $server->sql(q{SELECT snowflake_shard_filter('id', '9,13')});
is($server->sql("SELECT count(*) FROM tenants WHERE $filter <> (snowflake_shard(id) IN (9, 13))"), 0, 'a filter agrees with snowflake_shard');
is($server->complaint("BEGIN; CREATE PUBLICATION p FOR TABLE tenants WHERE $filter"), q{}, 'and a publication takes it') if $server->pg_version >= 15;
my $sealed = q{BEGIN; SELECT FROM snowflake_seal('9', ARRAY['tenants.id', '"Order s"."tenant Id"']); INSERT INTO tenants VALUES};
refuses("$sealed (3001)", qr/55S03: shard 9 is sealed/, 'a seal holds for an old key of its shard');
is($server->complaint("$sealed (9216)"), q{}, 'and not for one that only has it in its bits');

# The bound
is($server->complaint('SELECT snowflake_set_old_keys(2e12::bigint); INSERT INTO tenants VALUES (1e12), (3e12)'), q{}, 'the bound may change where no key lies');
refuses("SELECT snowflake_set_old_keys($_)", qr/55000.*public.tenants.id would change their shard/s, "but not to $_") for 'NULL', '4e12::bigint';

$server->sql('CREATE DATABASE restored');
$server->command_ok([ 'sh', '-c', 'pg_dump postgres | psql -Xq -v ON_ERROR_STOP=1 restored' ], 'a dump restores');
is($server->sql("$add (801) RETURNING snowflake_shard(id)", 'restored'), 9, 'with its triggers and its spread');

# Other shapes of table
$server->sql(
	q{CREATE DOMAIN key AS bigint DEFAULT snowflake_id();
	  CREATE TABLE parted (id bigint DEFAULT snowflake_id(), tenant integer) PARTITION BY LIST (tenant);
	  CREATE TABLE part (tenant integer, id bigint NOT NULL DEFAULT snowflake_id()); ALTER TABLE parted ATTACH PARTITION part DEFAULT;
	  CREATE TABLE base (id key, tenant smallint); CREATE TABLE heir () INHERITS (base);
	  CREATE TABLE counted (id bigint GENERATED ALWAYS AS IDENTITY, tenant bigint);
	  SELECT FROM unnest('{parted,base,counted}'::regclass[]) t, snowflake_colocate(t, 'tenant');
	  CREATE TABLE by_id (id bigint, tenant bigint, label text) PARTITION BY RANGE (id);
	  CREATE TABLE wide (id bigserial PRIMARY KEY, tenant bigint); CREATE TABLE narrow (wide_id integer REFERENCES wide)});
is($server->sql("INSERT INTO $_ (tenant) VALUES (3) RETURNING snowflake_shard(id)"), 11, "$_ is colocated") for qw(parted part base heir counted);
refuses("SELECT snowflake_colocate($_->[0])", qr/ERROR: +$_->[1]/, "snowflake_colocate($_->[0]) is refused")
  for [ q{'by_id', 'tenant'}, '0A000' ], [ q{'by_id', 'label'}, 42804 ], [ q{'by_id', 'nosuch'}, 42703 ], [ q{'by_id', 'id'}, 22023 ],
  [ q{'by_id', NULL}, 22004 ], [ q{'snowflake_stats', 'shard'}, 42809 ], [ q{'wide', 'tenant'}, '55000.*too narrow' ],
  [ q{'counted', 'id', 'tenant'}, '55000.*already' ];

$server->reconfigure(q{snowflake.shards = '5'});
is($server->sql('SELECT snowflake_pick_shard()'), 5, 'a server with no other shard picks its own');
$server->reconfigure(q{snowflake.shards = 'none'});
refuses('SELECT snowflake_pick_shard()', qr/55S03/, 'and one with none refuses');

# Two servers with no lists
my ($one, $two) = map { Server->create("unlisted$_", conf => ["snowflake.shard_id = $_"]) } 1, 2;
my $cluster = sprintf q{SELECT status, detail FROM snowflake_check_cluster(ARRAY[$$%s user=postgres$$]) WHERE (node, name) = ('cluster', 'shards')},
  $two->connstr('postgres');
$_->next_id for $one, $two;
like($one->sql($cluster), qr/^ok/, 'two servers that keep to their shard ids need no lists');
like($one->sql("BEGIN; CREATE TABLE t (id bigint DEFAULT snowflake_id(snowflake_pick_shard())); $cluster"),
	qr/^warning\|this server has no snowflake.shards/, 'a default that names a shard gets a warning');
$two->sql('SELECT snowflake_id(7)');
like($one->sql($cluster), qr/^warning\|.*\d.* has no snowflake.shards/, 'and so does a call');

done_testing();
