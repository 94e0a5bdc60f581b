# A move and a conversion of the same table.
use strict;
use warnings;
use Move;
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
	$server->sql("SELECT statement FROM snowflake_remove_sealed('1', '{$table.id}', true) \\gexec");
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

SKIP: {
	skip 'a row filter needs PostgreSQL 15', 1 if $server->pg_version < 15;
	my ($one, $two) = (Move::server(one => '0-7'), Move::server(two => '8'));
	$_->sql('CREATE TABLE notes (id serial PRIMARY KEY, user_id bigint)') for $one, $two;
	$one->sql('ALTER SEQUENCE notes_id_seq MAXVALUE 9999');
	$two->sql('ALTER SEQUENCE notes_id_seq MINVALUE 10000 START 10000 RESTART');
	Move::fill($one);
	$one->sql('INSERT INTO notes (user_id) SELECT id FROM users');
	my $move = Move->new($one, $two, keys => '{users.id, *.user_id}');
	my ($release, $running) = $move->pause_before_seal;
	$one->sql(q{SELECT statement FROM snowflake_convert_online('{notes.id}') \gexec});
	$one->sql('INSERT INTO notes (user_id) SELECT id FROM users');
	$release->();
	like($running->(), qr/55000/, 'a conversion during a move stops the move');
	like($move->attempt('move'), qr/other columns: it lacks [(]id bigint/, 'which says what the target lacks');
	$two->sql(q{SELECT snowflake_convert('notes', 'id')});
	$move->run(qw(move finish));
	is(join(q{ }, map { $_->sql('SELECT count(*) FROM notes') } $one, $two), '200 200', 'and then moves every row');
}

done_testing();
