# The manual's move, there and back under writers: with an operator's slips, and with transactions
# open at the seal.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

# Its clock is ahead, so that the other could repeat its IDs.
my $one = Move::server(one => '0-7', clock => '+600');
plan skip_all => 'a row filter needs PostgreSQL 15' if $one->pg_version < 15;
my $two = Move::server(two => '8');
my $move = Move->new(source => $one, target => $two);
my $application = $move->application('application');
my $stop_writers = Move::start_writers($application);
my $user = $one->sql('SELECT min(id) FROM users WHERE snowflake_shard(id) = 6');
my $shards_held = 'SELECT array_agg(DISTINCT snowflake_shard(id)), snowflake_shards() FROM photos';

is($one->sql('SELECT bool_and(snowflake_shard(id) = snowflake_shard(user_id)) FROM photos'), 't', "a photo has its user's shard");

# Sequences are not replicated.
$_->sql('ALTER TABLE photos ADD number serial, ADD rank int GENERATED ALWAYS AS IDENTITY') for $one, $two;
like(($move->attempt('Check'))[0], qr/error.*sequence for public.photos.$_ would repeat/, "the check finds that photos.$_ would repeat")
  for qw(number rank);
$one->sql("ALTER SEQUENCE photos_${_}_seq MAXVALUE 999999") for qw(number rank);
$two->sql("ALTER SEQUENCE photos_${_}_seq MINVALUE 1000000 START 1000000 RESTART") for qw(number rank);

# A move that is given up at the last moment.
$move->steps(qw(Check Copy Seal Wait Compare));
like(($move->attempt('Remove'))[1], qr/were not handed over/, 'the removal does not start before the hand-over');
like(($move->back->attempt('Copy', 0))[1], qr/cannot seal for a subscription/, 'the source cannot be taken for a target');
$two->sql("BEGIN; ALTER TABLE users DISABLE TRIGGER USER; UPDATE users SET name = 'spoilt' WHERE id = $user;"
	  . q{SELECT snowflake_seal('4-7', '{users.id, photos.user_id}', 'move'); COMMIT});
like(($move->attempt('Compare'))[1], qr/the copy differs/, 'a copy that differs stops the move');
$move->step('Hand over', 0);
$move->back->step('Hand over', 0);
$move->step('Going back');
is($two->sql('SELECT count(*), snowflake_shards() FROM users'), '0|{[8,9)}', 'going back leaves the target as it was');
Move::await_writes($application, 'done');

$move->steps(qw(Check Copy Wait));
my $write = "INSERT INTO photos (user_id, caption) VALUES ($user, '%s')";
like($two->complaint("UPDATE users SET name = '' WHERE id = $user"), qr/55S03/, 'the target takes no write during the copy');
like($two->complaint(q{SELECT snowflake_remove_sealed('4-7', '{users.id, photos.user_id}')}),
	qr/55000.*subscription move is bringing/, 'and no removal');

my $long = $one->session;
$long->query_safe('BEGIN; ' . sprintf $write, 'long');
$one->sql('BEGIN; ' . sprintf($write, 'prepared') . q{; PREPARE TRANSACTION 'open'});
my $sealing = $one->launch(q{SELECT count(*) FROM snowflake_seal('4-7', '{users.id, photos.user_id}')});
my $is_waiting = q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE '%snowflake_seal(%' AND wait_event_type = 'Lock'};
$one->wait_for($is_waiting);
Move::await_writes($application, 'done');
pass('writers go on while the seal waits');
$long->query_safe('COMMIT');
$long->quit;
Move::await_writes($application, 'done');
is($one->checked('seals'), q{}, 'a prepared transaction holds it up too');
$one->sql(q{COMMIT PREPARED 'open'});
cmp_ok(scalar $sealing->(), '>', 0, 'then it is made');
Move::await_writes($application, 'refused');

$move->steps('Wait', 'Compare');
my $last_id = $one->sql('SELECT snowflake_nextval(6)');
my $snapshot = $two->session;
$snapshot->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$move->step('Hand over');
Move::await_writes($application, 'done');
my $checksums = q{SELECT * FROM snowflake_checksum('4-7', '{users.id, photos.user_id}')};
is($snapshot->query_safe($checksums), $one->sql($checksums), 'a snapshot from before the hand-over can be compared after it');
$snapshot->quit;
cmp_ok($two->sql('SELECT snowflake_nextval(6)'), '>', $last_id, "the target's IDs are above one that the source never stored");
is($two->sql(q{SELECT count(*) FROM photos WHERE caption IN ('long', 'prepared')}), 2, 'both open transactions arrived');
like($one->complaint($_), qr/55S03/, "the source refuses $_")
  for "UPDATE users SET name = '' WHERE id = $user", "DELETE FROM photos WHERE user_id = $user",
  "INSERT INTO photos VALUES ($last_id, $user)";
like($one->checked('placement'), qr/^warning: .*users.id \(shard [4-7]\)/, 'its check finds the rows that are left');
like($one->complaint(q{SELECT snowflake_remove_sealed('4-7', '{users.id, photos.user_id}')}),
	qr/55000.*publication move would carry/, 'they cannot be removed while the target would follow');
like(($move->attempt('Copy', 0))[1], qr/cannot seal for a subscription/, 'the new home cannot become a target again');
like(($move->attempt('Going back'))[1], qr/no seal of its own/, 'it is too late to go back');
$one->sql("CREATE TABLE late () INHERITS (users); INSERT INTO late VALUES ($last_id)");
like(($move->attempt('Remove'))[1], qr/were not handed over/, 'a row that DDL has brought since stops the removal');
$one->sql('DROP TABLE late');
$move->step('Remove');
is($one->checked('placement'), q{}, 'after the removal it finds none');
is($one->sql($shards_held) . $two->sql($shards_held), '{0,1,2,3}|{[0,4)}{4,5,6,7}|{[4,9)}', 'each server has its shards');

$move->back->steps(qw(Check Copy Seal Wait Compare), 'Hand over', 'Remove');
Move::await_writes($application, 'done');
is($stop_writers->(), q{}, 'the application ran throughout');
is($one->sql($shards_held) . $two->sql($shards_held), '{0,1,2,3,4,5,6,7}|{[0,8)}|{[8,9)}', 'the shards are back');
is($one->sql(q{SELECT count(*) FROM photos WHERE caption IS NULL}), 1000, 'with the rows from before');
Move::audit($application, 'first second first', 'the ledger agrees');

done_testing();
