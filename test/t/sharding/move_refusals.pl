# What would spoil a move is refused before anything changes. No password is shown.
use strict;
use warnings;
use Move;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $one = Move::server(one => '0-7');
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8', conf => [ 'log_statement = all', $one->pg_version >= 17 ? 'allow_alter_system = off' : () ]);
Move::fill($one);
my $password = ' password=sesame';
my $move = Move->new($one, $two, map { ("$_->[0]_address" => Move::address($_->[1]) . $password) } [ source => $one ], [ target => $two ]);
my $messages = q{};

sub is_refused
{
	my ($attempt, $pattern, $name) = @_;
	$messages .= my $error = $attempt->attempt('move');
	return like($error . Move::leftovers($one) . $one->sql('TABLE snowflake_moves'), qr/$pattern.*LOCATION[^\n]*\n?\z/s, "refused: $name");
}

# With the changes made on the servers, and then undone.
sub is_refused_with
{
	my ($servers, $change, $undo, $attempt, @expected) = @_;
	$_->sql($change) for @{$servers};
	is_refused($attempt, @expected);
	$_->sql($undo) for @{$servers};
	return;
}

my @both = ($one, $two);
my $with_notes = $move->with(keys => '{users.id, *.user_id}');
is_refused_with(\@both, 'CREATE TABLE notes (user_id bigint)', 'DROP TABLE notes', $move,
	'55000.*neither keys nor stays: public.notes', 'a table that is left out');
is_refused_with([$one], 'CREATE TABLE notes (user_id bigint)', 'DROP TABLE notes', $with_notes,
	'public.notes.user_id. does not exist', 'a table that the target lacks');
is_refused_with(\@both, "CREATE TABLE notes (user_id bigint, document $_)", 'DROP TABLE notes', $with_notes,
	'notes.document may hold the OIDs of large objects', "a column of $_")
  for qw(oid oid[]);
is_refused_with(\@both, 'CREATE TABLE notes (user_id bigint, body json)', 'DROP TABLE notes', $with_notes,
	'cannot be compared', 'rows that the subscription could not find');
is_refused_with(\@both, 'CREATE TABLE notes (user_id bigint, number serial)', 'DROP TABLE notes', $with_notes,
	'sequence for public.notes.number would repeat', 'a sequence that would repeat');
is_refused_with(\@both, 'CREATE DOMAIN key AS bigint; CREATE TABLE notes (user_id key)', 'DROP TABLE notes; DROP DOMAIN key', $with_notes,
	'is of a domain', 'a key that a row filter cannot read');
is_refused_with([$two], 'ALTER TABLE photos ENABLE ALWAYS TRIGGER key_on_users_shard', 'ALTER TABLE photos ENABLE TRIGGER key_on_users_shard',
	$move, 'trigger key_on_users_shard on public.photos would fire', 'a trigger on the target');
is_refused_with([$two], 'INSERT INTO users VALUES (5 << 10)', 'DELETE FROM users', $move, 'has rows of these shards', 'rows on the target');
is_refused_with([$one], 'CREATE PUBLICATION feed FOR TABLE photos (id, caption)', 'DROP PUBLICATION feed', $move,
	'cannot have REPLICA IDENTITY FULL.*feed', "a column list that would break the application's updates");
is_refused_with([$one], q{SELECT pg_create_physical_replication_slot('away', true)}, q{SELECT pg_drop_replication_slot('away')}, $move,
	'slot away has no standby', 'a standby that is away');
is_refused($move->with(shards => '0-3'), 'shard_id is 0, which would move', "the server's own shard");
is_refused($move->with(more => ", max_pause => $_"), '22023.*max_pause', "a pause of $_") for q{'0'}, 'NULL';
is_refused($move->with(source_address => $move->{target_address}), '22023.*not a superuser connection to this database', 'a source that is another server');
is_refused($move->with(target_address => $move->{source_address}), '55000.*is this database', 'a target that is the source');
is_refused($move->with(target_address => "$move->{target_address} dbname=nothing"), '08006.*no answer from the target', 'a wrong address');
is_refused($move->with(target_address => 'host=password=sesame'), '22023.*not valid', 'a slip in the connection string');
like($one->complaint('SET ROLE pg_monitor; ' . Move->new($one, $two)->call($_)), qr/42501/, "only a superuser may $_") for qw(move finish cancel);
like($one->complaint('BEGIN; ' . $move->call('move')), qr/2D000.*by itself/s, 'and not inside a transaction');

$_->reconfigure(q{snowflake.shards = ''}) for @both;
is_refused($move, 'both servers can make IDs on shards 0-8191', 'two empty lists');
$one->reconfigure(q{snowflake.shards = '0-7'}, q{synchronous_standby_names = '*'}, 'synchronous_commit = local');
$two->reconfigure(q{snowflake.shards = '8'});
is_refused($move, 'would count as a standby', 'a subscription that would pass for a synchronous standby');
$one->reconfigure(q{synchronous_standby_names = ''});

$_->sql('CREATE TABLE countries (id integer PRIMARY KEY); ALTER TABLE users ADD country integer REFERENCES countries') for @both;
$one->sql('INSERT INTO countries VALUES (1), (2); UPDATE users SET country = 2');
$move = $move->with(more => ", '{countries}'");
is_refused($move, 'countries, which is empty on the target', 'an empty lookup table');
$_->sql('ALTER TABLE photos ADD shown bigint REFERENCES users') for @both;
my $tie = q{UPDATE photos SET shown = (SELECT min(id) FROM users WHERE snowflake_shard(id) = 5) WHERE snowflake_shard(id) = 1};
is_refused_with([$one], $tie, 'UPDATE photos SET shown = NULL', $move, 'would separate rows', 'a reference across shards');

# These are found in the copy, and so before the handover.
$two->sql('INSERT INTO countries VALUES (1)');
like($move->attempt('move'), qr/55000.*rows of public.countries that the target lacks/, 'a row that the lookup table lacks');
$two->sql('INSERT INTO countries VALUES (2)');
$move->run('cancel');
my ($reached, $open) = Move::gate($two, 'SELECT subscribe');
my $running = $move->launch('move');
$reached->();
$messages .= $_->sql('TABLE snowflake_moves; SELECT query FROM pg_stat_activity; SELECT prosrc FROM pg_proc') for @both;
$one->sql($tie);
$open->();
like($running->(), qr/55000.*would separate rows/, 'a reference that is made during the copy');
$one->sql('UPDATE photos SET shown = NULL');

$move->run('cancel');
$two->sql("SELECT snowflake_unseal('4-7', '$move->{keys}')");
($reached, $open) = Move::gate($one, '^CALL snowflake_move');
$running = $move->launch('move');
$reached->();
$two->sql('INSERT INTO users VALUES (5 << 10)');
$open->();
like($running->(), qr/55000.*has rows of shards 4-7 already/, "rows of the target's own that come after the check");
$move->run('cancel');
is($two->sql('DELETE FROM users RETURNING id'), 5 << 10, 'are not taken for a copy');

$one->sql('CREATE DATABASE other');
$one->sql('CREATE EXTENSION snowflake; SELECT snowflake_nextval()', 'other');
like($one->sql(sprintf q{SELECT status, detail FROM snowflake_check_move('4-7', '%s', '%s', stays => '{countries}') WHERE status <> 'ok'},
		$move->{keys}, Move::address($two)),
	qr/\Awarning[|]the database other [^\n]*\z/, 'the dry run has only a warning left, about a database that shares the list');
is($move->attempt('move') . $move->attempt('finish'), q{}, 'the move then succeeds, with no ALTER SYSTEM');
is($one->sql('SELECT snowflake_shards()', 'other'), '{[0,8)}', 'and that database keeps its shards');
unlike($messages, qr/sesame/, 'no message, view or record has the password');
unlike(slurp_file($_->logfile), qr/sesame/, 'nor has the log of ' . $_->name) for @both;

done_testing();
