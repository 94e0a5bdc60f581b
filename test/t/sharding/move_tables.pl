# Tables of every kind arrive whole, whatever happens to them during the move.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my $one = Move::server(one => '0-7');
Move::skip_without_row_filters($one);
my ($two, $three) = (Move::server(two => '8'), Move::server(three => 'none'));
my @all = ($one, $two, $three);
# documents cannot have REPLICA IDENTITY FULL: it has a column list, and from 18 its generated column forbids it too.
$_->sql(
	q{CREATE TABLE tags (user_id bigint, tag text); CREATE UNIQUE INDEX ON users (name) WHERE name LIKE '%@%';
	  CREATE TABLE events (user_id bigint, day integer) PARTITION BY LIST (day);
	  CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
	  CREATE TABLE documents (id integer NOT NULL, user_id bigint NOT NULL, body text, size integer GENERATED ALWAYS AS (id * 2) STORED);
	  CREATE UNIQUE INDEX documents_key ON documents (user_id, id); ALTER TABLE documents REPLICA IDENTITY USING INDEX documents_key;
	  CREATE UNIQUE INDEX photos_key ON photos (id, user_id); ALTER TABLE photos REPLICA IDENTITY USING INDEX photos_key;
	  ALTER TABLE tags ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO pg_monitor})
  for @all;
Move::fill($one);
my ($staying, $moving) = map { $one->sql("SELECT min(id) FROM users WHERE snowflake_shard(id) = $_") } 1, 5;
my $large = q{(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 1000) g)};
$one->sql(
	qq{INSERT INTO tags SELECT id, 'tag' FROM users, generate_series(1, 2); INSERT INTO events SELECT id, 1 FROM users;
	   INSERT INTO documents VALUES (1, $staying, $large); INSERT INTO photos VALUES (1, $staying, $large);
	   CREATE PUBLICATION feed FOR TABLE documents (id, user_id) WITH (publish = 'update')});
if ($one->pg_version >= 18)
{
	$_->sql('ALTER TABLE users ADD twice bigint GENERATED ALWAYS AS (id / 2) VIRTUAL, ADD random float DEFAULT random()') for @all;
}
my $move = Move->new($one, $two, keys => '{users.id, *.user_id}');

# Makes the change once the copies have been compared, and returns the move's error.
sub after_comparing
{
	my ($server, $change) = @_;
	my ($release, $running) = $move->pause_before_seal;
	$server->sql($change);
	$release->();
	return $running->();
}

like(after_comparing($one, 'TRUNCATE events'), qr/55000.*was changed after/, 'a TRUNCATE after the comparison stops the move');
like($move->attempt('move'), qr/55000.*copy differs.*public.events has 0 rows here and 100 there/s, 'the next call finds the difference');
$one->sql('INSERT INTO events SELECT id, 1 FROM users');
$move->run('cancel');
like(after_comparing($two, 'ALTER TABLE tags DISABLE TRIGGER USER; DELETE FROM tags'), qr/55000.*on the target.*was changed after/,
	'so does a change on the target');
$two->sql(q{SELECT format('ALTER TABLE tags ENABLE ALWAYS TRIGGER %I', tgname) FROM pg_trigger WHERE tgrelid = 'tags'::regclass \gexec});
$move->run('cancel');

like(after_comparing($one, 'ALTER TABLE photos ADD likes integer; UPDATE photos SET likes = 1'), qr/55000/, 'and a new column');
like($move->attempt('move'), qr/it lacks [(]likes integer/, 'which the error names');
$_->sql('ALTER TABLE photos ADD likes integer') for $two, $three;
$move->run('cancel');

$two->sql(q{INSERT INTO users (id, name) VALUES (snowflake_nextval(), 'ann@example.com')});
$one->sql("UPDATE users SET name = 'ann\@example.com' WHERE id = $moving");
like($move->attempt('move'), qr/23505.*users_name_idx/, 'an address that is on both servers stops the copy, with its cause');
is($one->complaint('UPDATE users SET name = name'), q{}, 'while the source takes all writes');
$two->sql(q{DELETE FROM users WHERE snowflake_shard(id) = 8});

# The new partition has no key, and so would refuse updates if it were published.
my $partition = 'CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2)';
$move->run('cancel');
like(after_comparing($one, "$partition; UPDATE events SET day = 2 WHERE user_id = $moving; UPDATE events_2 SET day = 2"),
	qr/55000.*was changed after/, "a new partition stops the move, and not the application's updates");
like($move->attempt('move'), qr/no partition public.events_2/, 'the target needs it too');
$_->sql($partition) for $two, $three;

# This one is empty when the copies are compared, and is not published.
$move->run('cancel');
my $empty = 'CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0)';
$_->sql($empty) for $two, $three;
my ($reached, $open) = Move::gate($two, 'SELECT subscribe');
my $copying = $move->launch('move');
$reached->();
$one->sql($empty);
$open->();
like($copying->(), qr/55000.*gained or lost a partition/, 'so does a partition that comes during the copy');

# A second move of the same tables starts and ends meanwhile.
$move->run('cancel');
my $other = $move->with(target => $three, shards => '2-3');
my ($release, $running) = $move->pause_before_seal;
like($other->with(keys => '{users.id, photos.id, *.user_id}')->attempt('move'), qr/shards public.photos by user_id, not by id/,
	'another move cannot go by another column');
$other->run(qw(move finish));
$one->sql(
	qq{UPDATE photos SET user_id = $moving WHERE id = 1; UPDATE documents SET user_id = $moving;
	   UPDATE tags SET tag = 'new' WHERE ctid = (SELECT min(ctid) FROM tags WHERE user_id = $moving)});
$release->();
is($running->(), q{}, 'two moves run at once');
is($two->sql("SELECT caption = $large FROM photos WHERE id = 1"), 't', 'a large value arrives with a row that changed its owner');
is($two->sql("SELECT body = $large, size FROM documents"), 't|2', 'also without REPLICA IDENTITY FULL');
is($two->sql("SELECT string_agg(tag, ' ' ORDER BY tag) FROM tags WHERE user_id = $moving"), 'new tag', 'a table needs no key');

# A later move of other shards renews the seal, and so covers this partition too.
$_->sql('CREATE TABLE events_3 (user_id bigint, day integer)') for $one, $three;
$one->sql("INSERT INTO events_3 VALUES ($moving, 3)");
$_->sql('ALTER TABLE events ATTACH PARTITION events_3 FOR VALUES IN (3)') for $one, $three;
$other->with(shards => '1')->run(qw(move finish));
like($move->attempt('finish'), qr/55000.*events_3 has rows of shards 4-7/, 'a partition that came after the handover is not emptied');
$one->sql('DROP TABLE events_3; DROP PUBLICATION feed');
$move->run('finish');

my $counts = 'SELECT (SELECT count(*) FROM users), (SELECT count(*) FROM photos), (SELECT count(*) FROM tags), count(*) FROM events';
is(join(q{ }, map { $_->sql($counts) } @all), '25|125|50|25 100|501|200|100 75|375|150|75', 'each row is on one server');
is(Move::leftovers(@all), q{}, 'nothing of the moves is left');
is($one->sql(q{SELECT string_agg(indexrelid::regclass::text, ' ' ORDER BY indexrelid) FROM pg_index WHERE indisreplident}),
	'documents_key photos_key', 'and the replica identities are back');

done_testing();
