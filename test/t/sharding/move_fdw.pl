# A move of a whole table, there and back, behind postgres_fdw.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my ($one, $two) = map { Server->create($_, conf => ['snowflake.shards = none']) } qw(one two);
$_->sql('CREATE TABLE likes_1 (id bigint PRIMARY KEY, tenant integer)') for $one, $two;
my $coordinator = Server->create('coordinator', conf => [q{snowflake.shards = '0-7'}]);
my ($host, $port) = ($one->host, $one->port);
$coordinator->sql(
	qq{CREATE EXTENSION postgres_fdw;
	   CREATE SERVER likes_1 FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
	   CREATE USER MAPPING FOR postgres SERVER likes_1;} . q{
	   CREATE TABLE likes (id bigint NOT NULL, tenant integer) PARTITION BY HASH (id snowflake_shard_ops);
	   CREATE TABLE likes_0 PARTITION OF likes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	   CREATE FOREIGN TABLE likes_1 PARTITION OF likes FOR VALUES WITH (MODULUS 2, REMAINDER 1) SERVER likes_1;
	   CREATE TABLE ledger (LIKE likes, PRIMARY KEY (id)); CREATE SEQUENCE refusals;
	   CREATE PROCEDURE write(shard integer) LANGUAGE plpgsql AS $$
	   DECLARE
	       new_id bigint := snowflake_nextval(shard);
	       old_id bigint := max(id) FROM ledger WHERE snowflake_shard(id) = shard;
	   BEGIN
	       INSERT INTO ledger VALUES (new_id, 0);
	       INSERT INTO likes VALUES (new_id, 0);
	       UPDATE ledger SET tenant = tenant + 1 WHERE id = old_id;
	       UPDATE likes SET tenant = tenant + 1 WHERE id = old_id;
	   EXCEPTION WHEN SQLSTATE '55S03' THEN
	       PERFORM nextval('refusals');
	   END $$});
my $stop_writers = $coordinator->load(2, "\\set shard 4 * :client_id + random(0, 3)\nCALL write(:shard);\n\\sleep 10 ms\n");

sub await_more
{
	my ($count) = @_;
	return $coordinator->wait_for("SELECT ($count) > 5 + " . $coordinator->sql($count));
}

my $odd_writes = 'SELECT count(*) FROM ledger WHERE snowflake_shard(id) % 2 = 1';
for my $servers ([ $one, $two ], [ $two, $one ])
{
	my ($source, $target) = @{$servers};
	my $move = Move->new($source, $target, shards => '1,3,5,7', keys => '{likes_1.id}');
	await_more($odd_writes);
	$move->run('move');
	await_more('SELECT last_value FROM refusals');
	is($target->sql('SELECT snowflake_shards()'), '{}', 'the coordinator keeps making the IDs');
	$coordinator->sql(sprintf q{ALTER SERVER likes_1 OPTIONS (SET host '%s', SET port '%s')}, $target->host, $target->port);
	await_more($odd_writes);
	$move->run('finish');
	is($source->sql('SELECT count(*) FROM likes_1'), 0, 'the table has left ' . $source->name);
}
is($stop_writers->(), q{}, 'the writers saw no error but 55S03');
my $differences = 'SELECT count(*) FROM ((TABLE ledger EXCEPT ALL TABLE likes) UNION ALL (TABLE likes EXCEPT ALL TABLE ledger)) d';
is($coordinator->sql($differences), 0, 'every acknowledged write is there once');

like($coordinator->sql(q{SELECT detail FROM snowflake_check_move('2', '{likes_0.id}')}), qr/is a coordinator/,
	'the coordinator itself gives no shard away');

# A seal on the coordinator's own table is about the rows that it stores.
$coordinator->sql(q{SELECT snowflake_seal('1', '{likes.id}'); SELECT statement FROM snowflake_remove_sealed('1', '{likes.id}', true) \gexec});
is($coordinator->sql($differences), 0, 'a removal does not reach through a foreign partition');
is($coordinator->complaint('INSERT INTO likes VALUES (snowflake_nextval(1))'), q{}, 'and a seal does not block the way through one');

done_testing();
