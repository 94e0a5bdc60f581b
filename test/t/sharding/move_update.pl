# A move that was begun by hand under 1.2, and a connection that outlives the update.
# Releases: 1.2
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my @released = (install_path => Server::installation_of('1.2'));
my $one = Move::server(one => '0-7', @released);
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8', @released);
Move::fill($one);
my $move = Move->new($one, $two);
my $by_hand = "'4-7', '$move->{keys}'";
my ($users, $photos) = map { $one->sql("SELECT snowflake_shard_filter('$_', '4-7')") } qw(id user_id);

$two->sql("SELECT snowflake_seal($by_hand, 'move')");
$one->sql("ALTER TABLE photos REPLICA IDENTITY FULL; CREATE PUBLICATION move FOR TABLE users WHERE ($users), photos WHERE ($photos)");
$two->sql(sprintf q{CREATE SUBSCRIPTION move CONNECTION '%s' PUBLICATION move}, Move::address($one));
$two->wait_for(q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel});
my $old = $one->session;
$old->query_safe('SELECT snowflake_nextval(2)');

$one->install_present_version;
like($two->complaint('DELETE FROM users'), qr/55S03/, "the seal holds under the new library and 1.2's SQL");
$_->sql('ALTER EXTENSION snowflake UPDATE') for $one, $two;
like($move->attempt('move'), qr/55000.*as in a move by hand/s, 'snowflake_move does not take that move over');
like($move->attempt('finish'), qr/55000/, 'nor does snowflake_finish_move');
is($move->attempt('cancel') . $two->sql('SELECT count(*) FROM users'), 100, 'and snowflake_cancel_move leaves it alone');

$one->sql("SELECT snowflake_seal($by_hand)");
is($one->sql($_), $two->sql($_), 'it can be completed by hand') for "SELECT * FROM snowflake_checksum($by_hand)";
$one->reconfigure(q{snowflake.shards = '0-3'});
$two->sql('SELECT snowflake_advance(' . $one->sql('SELECT snowflake_id_bound()') . ')');
$two->reconfigure(q{snowflake.shards = '4-8'});
$two->sql("SELECT snowflake_unseal($by_hand); DROP SUBSCRIPTION move");
$one->sql("DROP PUBLICATION move; SELECT statement FROM snowflake_remove_sealed($by_hand, unverified => true) \\gexec");
is(Move::shards_held($one, $two), '{0,1,2,3}|{[0,4)} {4,5,6,7}|{[4,9)}', 'to its end');

my $next = $move->with(shards => '2-3');
like($next->attempt('move'), qr/55000.*source has connections from before its update/s, 'a connection with the old library stops a move');
$old->quit;
$one->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()});
$next->run(qw(move finish));
$move->back->with(shards => '3-5')->run(qw(move finish));
is(Move::shards_held($one, $two), '{0,1,3,4,5}|{[0,2),[3,6)} {2,6,7}|{[2,3),[6,9)}', 'later moves need no list');

done_testing();
