# A move and a conversion of the same table.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
my $fill = 'CREATE TABLE %s (id serial PRIMARY KEY, n int); INSERT INTO %1$s (n) SELECT generate_series(1, 3000)';
$server->sql(sprintf "$fill; SELECT snowflake_seal('1', '{%1\$s.id}')", $_) for qw(in_place online);
$server->sql(q{SELECT snowflake_convert('in_place', 'id')});

my @steps = split /\n/, $server->sql(q{SELECT replace(statement, E'\n', ' ') FROM snowflake_convert_online('{online.id}')});
$server->sql(shift @steps) while !$server->sql(q{SELECT count(*) FROM pg_trigger WHERE tgrelid = 'online'::regclass AND tgname !~ 'seal'});
like($server->sql(q{SELECT detail FROM snowflake_check_move('1', '{online.id}') WHERE status = 'error'}),
	qr/public.online is being converted/, 'a conversion is in the way of a move');
like($server->complaint(q{SELECT snowflake_remove_sealed('1', '{online.id}')}), qr/55000.*must see every delete/, 'and of a removal');
$server->sql($_) for @steps;

is($server->checked('seals'), 'ok: shards 1 are sealed in public.in_place, public.online', 'a seal outlasts a conversion');
for my $table (qw(in_place online))
{
	like($server->complaint("UPDATE $table SET n = 0 WHERE id = 1024"), qr/55S03/, "and holds an old key of $table");
	$server->sql("SELECT statement FROM snowflake_remove_sealed('1', '{$table.id}') \\gexec");
	is($server->sql("SELECT pg_typeof(id), count(*), count(*) FILTER (WHERE snowflake_shard(id) = 1) FROM $table GROUP BY 1"),
		'bigint|1976|0', 'which leaves by the shard that its bits give');
}

# A partition's copy of a trigger has a state of its own.
$server->sql(q{CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'});
for my $way (q{SELECT snowflake_convert('parts', 'id')}, q{SELECT statement FROM snowflake_convert_online('{parts.id}') \gexec})
{
	$server->sql(
		qq{CREATE TABLE parts (id serial, n int, PRIMARY KEY (id, n)) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parts DEFAULT;
		   CREATE TRIGGER skip BEFORE INSERT ON parts FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION skip();
		   ALTER TABLE parts DISABLE TRIGGER skip; SELECT snowflake_seal('1', '{parts.id}'); $way});
	like($server->complaint('SET session_replication_role = replica; INSERT INTO parts VALUES (1024, 1)'), qr/55S03/,
		"a partition's seal is whole after $way");
	is($server->sql('INSERT INTO parts VALUES (2048, 1) RETURNING id; DROP TABLE parts'), 2048, 'and a trigger that was off stays off');
}

done_testing();
