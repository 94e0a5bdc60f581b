# A seal holds against every way to write, and does not block the shard's new home.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my $source = Server->create('source', conf => ['wal_writer_delay = 10s', 'autovacuum = off']);
# Key 1024 is in shard 1, which is sealed, and 2048 in shard 2.
$source->sql(
	q{CREATE ROLE keeper; CREATE ROLE app; GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper;
	  CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1), (2), (3);
	  CREATE TABLE plain (id bigint PRIMARY KEY, gone int REFERENCES tags ON DELETE CASCADE,
	                      unset int REFERENCES tags ON DELETE SET NULL ON UPDATE CASCADE);
	  INSERT INTO plain VALUES (1024, 1, 2), (2048, 3, 3);
	  CREATE TABLE heir () INHERITS (plain); INSERT INTO heir VALUES (1025);
	  CREATE VIEW shown AS TABLE plain;
	  CREATE TABLE parts (id bigint, n int) PARTITION BY LIST (n);
	  CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1) PARTITION BY LIST (id);
	  CREATE TABLE part_1_all PARTITION OF part_1 DEFAULT;
	  CREATE TABLE part_2 (n int, id bigint); ALTER TABLE parts ATTACH PARTITION part_2 FOR VALUES IN (2);
	  INSERT INTO parts VALUES (1024, 1), (1024, 2), (2048, 1), (NULL, 1);
	  CREATE FUNCTION rekey() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := 1026; RETURN NEW; END';
	  CREATE TRIGGER zzz BEFORE INSERT ON plain FOR EACH ROW WHEN (NEW.id = 7) EXECUTE FUNCTION rekey();
	  GRANT ALL ON ALL TABLES IN SCHEMA public TO app});
my $keys = q{'1', '{plain.id, parts.id}'};
my $seal = "SELECT count(*) FROM snowflake_seal($keys)";
like($source->complaint("SET ROLE app; $seal"), qr/42501/, 'only the owner seals');
like($source->complaint("BEGIN ISOLATION LEVEL REPEATABLE READ; $seal"), qr/25000/, 'not from an old snapshot');
is($source->complaint("BEGIN; $seal; ROLLBACK; UPDATE plain SET id = id"), q{}, 'a seal rolls back');

like($source->complaint("SELECT snowflake_seal($keys, 'feed')"), qr/cannot seal for a subscription/, 'a source cannot be taken for a target');

my $reader = $source->session;
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM plain');
$source->sql("SET ROLE keeper; SET lock_timeout = '60s'; $seal");
$reader->query('UPDATE plain SET id = id');
like($reader->{stderr}, qr/55S03/, 'it does not wait for a reader, and holds against its snapshot');
$reader->quit;

$source->sql("SELECT snowflake_unseal($keys); SET synchronous_commit = off; $seal");
$source->crash;
$source->start;
is($source->checked('seals'), 'ok: shards 1 are sealed in public.heir, public.parts, public.plain', 'it is durable when it returns');
$source->sql('SET ROLE keeper; CREATE TABLE part_3 PARTITION OF parts FOR VALUES IN (3)');

my %writes = (
	'INSERT' => 'INSERT INTO plain VALUES (1026)',
	'UPDATE' => 'UPDATE plain SET gone = 3 WHERE id = 1024',
	'an UPDATE out of the shard' => 'UPDATE plain SET id = 2049 WHERE id = 1024',
	'an UPDATE into the shard' => 'UPDATE plain SET id = 1026 WHERE id = 2048',
	'an UPDATE from NULL' => 'UPDATE parts SET id = 1026 WHERE id IS NULL',
	'an UPDATE to NULL' => 'UPDATE part_2 SET id = NULL',
	'DELETE' => 'DELETE FROM plain WHERE id = 1024',
	'ON CONFLICT' => 'INSERT INTO plain VALUES (1024) ON CONFLICT (id) DO UPDATE SET gone = 3',
	'COPY' => "COPY plain (id) FROM STDIN;\n2049\n1026\n\\.\n",
	'a cascading delete' => 'DELETE FROM tags WHERE id = 1',
	'a cascading SET NULL' => 'DELETE FROM tags WHERE id = 2',
	'a cascading update' => 'UPDATE tags SET id = 4 WHERE id = 2',
	'a view' => 'DELETE FROM shown WHERE id = 1024',
	'a key that a trigger sets' => 'INSERT INTO plain VALUES (7)',
	'a negative key' => 'INSERT INTO plain VALUES (1024 - (1 << 23))',
	'an heir' => 'DELETE FROM heir',
	'a partitioned table' => 'INSERT INTO parts VALUES (1026, 2)',
	'a partition' => 'DELETE FROM part_1_all',
	'a move between partitions' => 'UPDATE parts SET n = 2 WHERE (id, n) = (1024, 1)',
	'a later partition' => 'INSERT INTO part_3 VALUES (1026, 3)',
	'TRUNCATE' => 'TRUNCATE ONLY plain',
	'TRUNCATE of a partition' => 'TRUNCATE part_1_all',
	'a cascading TRUNCATE' => 'TRUNCATE tags CASCADE',
	map { ("$_ as a replica" => "SET session_replication_role = replica; $_") }
	  'DELETE FROM ONLY plain', 'DELETE FROM part_2', 'INSERT INTO part_3 VALUES (1026, 3)', 'TRUNCATE part_2');
if ($source->pg_version >= 15)
{
	my $merge = 'MERGE INTO plain USING (VALUES (%d)) v(id) ON v.id = plain.id WHEN %s';
	$writes{"MERGE's update"} = sprintf $merge, 1024, 'MATCHED THEN UPDATE SET gone = 3';
	$writes{"MERGE's delete"} = sprintf $merge, 1024, 'MATCHED THEN DELETE';
	$writes{"MERGE's insert"} = sprintf $merge, 1026, 'NOT MATCHED THEN INSERT VALUES (v.id)';
}
like($source->complaint("BEGIN; $writes{$_}"), qr/55S03/, "it holds against $_") for sort keys %writes;
is( $source->complaint(
		q{BEGIN; SET ROLE app; INSERT INTO plain VALUES (2049); UPDATE parts SET n = 2 WHERE id = 2048 OR id IS NULL;
		  DELETE FROM tags WHERE id = 3; SELECT FROM plain FOR UPDATE}),
	q{}, 'other rows can be written, and all can be read');
like($source->complaint('BEGIN; ALTER TABLE plain RENAME id TO key; ALTER TABLE plain RENAME TO other; DELETE FROM ONLY other'),
	qr/55S03: shard 1 is sealed in other.*column "key"/s, 'it follows a rename');
for my $damage ('ALTER TABLE plain ENABLE TRIGGER USER', 'ALTER TABLE parts DETACH PARTITION part_2', 'CREATE TABLE late () INHERITS (plain)')
{
	is($source->sql("BEGIN; $damage; SELECT status FROM snowflake_check() WHERE name = 'seals'"), 'error', "the check notices $damage");
}

my $target = Server->create('target', conf => [q{snowflake.shards = '5'}]);
my $dump = $source->basedir . '/dump';
$source->command_ok([ qw(pg_dump -O -x -t tags -t plain -f), $dump ], 'the table is dumped');
$target->sql("\\set ON_ERROR_STOP off\n\\i $dump");
like($target->complaint($writes{UPDATE}), qr/55S03.*came with a dump/s, 'its seal holds where the shard is not at home');
$target->reconfigure(q{snowflake.shards = '1,5'});
is($target->complaint("BEGIN; $writes{$_}"), q{}, "and yields to $_ at its new home") for qw(INSERT UPDATE DELETE TRUNCATE);
like($target->complaint(q{SELECT snowflake_remove_sealed('1', '{plain.id}')}), qr/55000.*no seal of its own/, 'where it allows no removal');
like($target->complaint(q{SELECT snowflake_internal.erase_rows('plain', 'id', ARRAY(SELECT ctid FROM plain WHERE id = 1024))}),
	qr/55000.*not sealed/, 'not by a direct call either');

for my $value ('last_value + 1000', '1')
{
	$source->sql("SELECT setval('snowflake_internal.database_mark', $value) FROM snowflake_internal.database_mark");
	like($source->complaint($writes{UPDATE}), qr/55S03/, "a seal outlasts a script that sets every sequence to $value");
}

# Subscriptions, in the other direction.
$target->sql(q{DROP TABLE plain; CREATE TABLE plain (id bigint PRIMARY KEY); CREATE PUBLICATION feed FOR TABLE plain;
	INSERT INTO plain VALUES (1030)});
my $position = -s $source->logfile;
$source->sql(q{SELECT snowflake_unseal('1', '{plain.id}'); TRUNCATE plain; SELECT snowflake_seal('1', '{plain.id}', 'another');
	CREATE SUBSCRIPTION feed CONNECTION '} . Move::address($target) . q{' PUBLICATION feed});
Server::wait_until('the subscription has tried', sub {
	$source->log_contains(qr/shard 1 is sealed/, $position) || $source->sql('SELECT count(*) FROM plain WHERE id = 1030') });
is($source->sql('SELECT count(*) FROM plain WHERE id = 1030'), 0, 'it holds against a subscription');
$source->sql(q{SELECT snowflake_seal('1', '{plain.id}', 'feed')});
$source->wait_for('SELECT count(*) = 1 FROM plain WHERE id = 1030');
like($source->complaint($writes{'DELETE FROM ONLY plain as a replica'}), qr/55S03/, 'but for the one that it names, and no one else');

# A child that is added while its parent is being removed.
$target->sql(q{CREATE TABLE users (id bigint PRIMARY KEY); INSERT INTO users VALUES (1024);
	CREATE TABLE follows (follower bigint, followed bigint REFERENCES users ON DELETE CASCADE)});
$keys = q{'1', '{users.id, follows.follower}'};
$target->sql("SELECT snowflake_seal($keys)");
like($target->complaint("SELECT snowflake_remove_sealed($keys, true)"), qr/55000.*still this server's/, 'a shard that the server lists is not removed');
$target->reconfigure(q{snowflake.shards = '5'});
like($target->complaint("SELECT snowflake_remove_sealed($keys)"), qr/55000.*nothing shows/, "nor any without the caller's word");
my ($batch) = grep { /'public.users', 0/ } split /\n/, $target->sql("SELECT snowflake_remove_sealed($keys, unverified => true)");
my $follower = $target->session;
$follower->query_safe('BEGIN; INSERT INTO follows VALUES (2048, 1024)');
my $removal = $target->launch($batch);
$target->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'});
$follower->query_safe('COMMIT');
$follower->quit;
like(($removal->())[1], qr/2BP01/, 'a batch waits for a new child, and then refuses');

# The catalog rows that the check and one batch of a removal read.
sub rows_read
{
	my ($count) = @_;
	my $table = "wide_$count";
	$target->sql("CREATE DATABASE $table");
	$target->sql(
		"CREATE EXTENSION snowflake; CREATE TABLE wide (id bigint) PARTITION BY LIST (id);
		 SELECT format('CREATE TABLE part_%s PARTITION OF wide FOR VALUES IN (%1\$s)', n) FROM generate_series(1, $count) n \\gexec
		 INSERT INTO wide VALUES (1); SELECT count(*) FROM snowflake_seal('0', '{wide.id}')", $table);
	return (split /\n/, $target->sql(
		q{BEGIN; SELECT FROM snowflake_check(); SELECT snowflake_internal.remove_batch('0', '{public.wide.id}', 'part_1', 0, 1);
		  SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_sys_tables}, $table))[-1];
}
cmp_ok(rows_read(400) / rows_read(100), '<', 5, 'four times the partitions take no more than four times the work');

done_testing();
