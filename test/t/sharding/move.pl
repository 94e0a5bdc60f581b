# A move there and back under writers, with transactions open at the seal, and with an operator's slips.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

# Its clock is ahead, so that the other could repeat its IDs.
my $one = Move::server(one => '0-7', clock => '+600');
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8');
Move::fill($one);
my $application = Move::application(application => $one, $two);
my $stop_writers = Move::start_writers($application);
my $move = Move->new($one, $two);
my $user = $one->sql('SELECT min(id) FROM users WHERE snowflake_shard(id) = 6');
my $write = "INSERT INTO photos (user_id, caption) VALUES ($user, '%s')";
my $by_hand = "'4-7', '$move->{keys}'";

like($move->attempt('finish'), qr/55000.*not the source of a move/, 'nothing is finished that was never copied');
is($move->attempt('cancel'), q{}, 'and there is nothing to cancel');

# A move that is given up at the last moment, from another connection.
my ($release, $running) = $move->pause_before_seal;
is( $one->sql('SELECT role, state, pid > 0, tables, lag_bytes >= 0 FROM snowflake_moves')
	  . $two->sql('SELECT role, state, tables_left FROM snowflake_moves'),
	'source|copying|t|2|ttarget|receiving|0', 'both servers show the move');
like($two->complaint("UPDATE users SET name = '' WHERE id = $user"), qr/55S03/, 'the target takes no write during the copy');
like($two->complaint('SELECT snowflake_nextval(6)'), qr/55S03/, 'and makes no ID');
like($move->attempt($_), qr/55006.*is working on the move/, "a second call to $_ is refused") for qw(move finish);
like($move->with(shards => '5-6')->attempt($_), qr/55000.*source of a move of shards 4-7/, "so is a call to $_ some of the shards")
  for qw(move finish cancel);
like($move->back->attempt($_), qr/55000.*target of a move/, "and a call to $_ on the target") for qw(move finish cancel);
like($two->complaint("SELECT snowflake_remove_sealed($by_hand, true)"), qr/55000.*target of a move/, 'the copy cannot be removed by hand');
my $cancelling = $move->launch('cancel');
like($running->(), qr/57014/, 'snowflake_cancel_move stops the call');
$release->();
is($cancelling->(), q{}, 'and undoes it');
is(Move::shards_held($one, $two) . Move::leftovers($one, $two), '{0,1,2,3,4,5,6,7}|{[0,8)} |{[8,9)}', 'both servers are as they were');
Move::await_writes($application, 'done');

# The whole move. A statement that is making IDs on a moving shard runs through the handover.
($release, $running) = $move->pause_after_copy;
my $long = $one->session;
$long->query_safe('BEGIN; ' . sprintf $write, 'long');
$one->sql('BEGIN; ' . sprintf($write, 'prepared') . q{; PREPARE TRANSACTION 'open'});
$release->();
Move::await_writes($application, 'done');
$long->query_safe('COMMIT');
$long->quit;
Move::await_writes($application, 'done');
is($move->state_on('source'), 'copying', 'writers go on while the move waits for open transactions');
my $issuing = $one->launch(
	q{DO $$ DECLARE id bigint; BEGIN LOOP BEGIN id := snowflake_nextval(6); PERFORM pg_sleep(0.001);
	  EXCEPTION WHEN SQLSTATE '55S03' THEN RAISE 'the last was %', id; END; END LOOP; END $$});
$one->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query ^@ 'DO' AND wait_event = 'PgSleep'});
$one->sql(q{COMMIT PREPARED 'open'});
is($running->(), q{}, 'the move succeeds');
my ($last_id) = ($issuing->())[1] =~ /the last was (\d+)/;
Move::await_writes($application, 'done');
cmp_ok($two->sql("SELECT min(id) FROM photos WHERE snowflake_shard(id) = 6 AND id > "
		  . $one->sql('SELECT max(id) FROM photos WHERE snowflake_shard(id) = 6')) || $two->sql('SELECT snowflake_nextval(6)'),
	'>', $last_id, "the target's IDs are above one that the source never stored");
is($two->sql(q{SELECT count(*) FROM photos WHERE caption IN ('long', 'prepared')}), 2, 'both open transactions arrived');
like($one->complaint($_), qr/55S03/, "the source refuses $_")
  for "UPDATE users SET name = '' WHERE id = $user", "INSERT INTO photos VALUES ($last_id, $user)", 'SELECT snowflake_nextval(6)',
  'TRUNCATE photos';
is(Move::leftovers($one, $two), q{}, 'the replication is gone');
like($one->checked('placement'), qr/^warning: .*users.id \(shard [4-7]\)/, "the source's check finds the rows that are left");
is($two->checked('placement'), q{}, "and the target's takes them for its own");
is($move->attempt('move'), q{}, 'calling again changes nothing');

like($move->attempt('cancel', $_), qr/55000.*has taken over/, "it is too late to cancel$_") for q{}, ', unverified => true';
like($one->complaint("SELECT snowflake_unseal($by_hand)"), qr/55000.*source of a move/, 'or to unseal the source');
like($move->back->attempt('move'), qr/55000.*another move/s, 'the shards cannot come back to their stale rows');
like($move->back->attempt($_), qr/55000/, "the target cannot $_ the move") for qw(finish cancel);
like($move->with(target => $one)->attempt('finish'), qr/55000.*is this database/, 'the source is no witness for itself');
like($move->with(target => $application)->attempt('finish'), qr/55000.*not the target/, 'nor is a third server');
like($move->attempt('finish', q{}), qr/55000.*refused a write/, 'a client with the old map holds up the removal');
$one->sql("CREATE TABLE late () INHERITS (users); INSERT INTO late VALUES ($last_id)");
like($move->attempt('finish'), qr/55000.*cannot remove/, 'so does a row that DDL has brought since');
$one->sql('DROP TABLE late');
$one->backup('unfinished');
$move->run(qw(finish finish));
is(Move::shards_held($one, $two), '{0,1,2,3}|{[0,4)} {4,5,6,7}|{[4,9)}', 'each server has its shards');
is($one->complaint('BEGIN; TRUNCATE photos; ROLLBACK'), q{}, 'the source can be truncated again');
like($move->with(target => $application)->attempt('move'), qr/55000.*sealed here/s, 'it cannot give the shards away twice');

$move->back->run(qw(move finish));
Move::await_writes($application, 'done');
is($stop_writers->(), q{}, 'the application ran throughout');
is(Move::shards_held($one, $two), '{0,1,2,3,4,5,6,7}|{[0,8)} |{[8,9)}', 'the shards are back');
like($move->attempt('finish'), qr/55000.*not the source/, 'where the first move cannot be finished again');
is($one->sql(q{SELECT count(*) FROM photos WHERE caption IS NULL}), 1000, 'with the rows from before');
my $stale = Server->create('stale', copy_of => $one, backup => 'unfinished');
like($move->with(source => $stale)->attempt('finish'), qr/55000.*has moved shards 4-7 on/, 'nor by an old copy of the source');
Move::audit($application, 'the ledger agrees');

done_testing();
