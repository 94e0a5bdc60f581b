# What standbys and restored dumps know of a move.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my $one = Move::server(one => '0-7');
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8');
Move::fill($one);
my $move = Move->new($one, $two);
my $standby = $one->standby('standby');

# Copies from before the seal, which never hear of it.
my ($release, $running) = $move->pause_before_seal;
$_->backup('early') for $one, $two;
$standby->freeze;
$one->sql('CREATE TABLE pad (); DROP TABLE pad');
$release->();
like($running->(), qr/55000.*standby did not confirm/, 'a standby that lags stops the move before the seal');
$standby->thaw;

my ($reached, $open) = Move::gate($one, 'handing over');
$running = $move->launch('move');
$reached->();
$standby->freeze;
$open->();
like($running->(), qr/standby did not confirm.*source is unsealed/s, 'the target is not asked until the standby has the seal');
$standby->thaw;
$move->run('move');

$standby->promote;
like($standby->complaint($_), qr/55S03/, "the source's promoted standby, with its old list, refuses $_")
  for 'SELECT snowflake_nextval(5)', 'UPDATE users SET name = name';
my $heir = $two->standby('heir');
$heir->promote;
is($heir->sql('SELECT snowflake_shards()'), '{[4,9)}', "the target's has the shards");
$heir->stop;

my $lagging = Server->create('lagging', copy_of => $two, backup => 'early', conf => ['max_logical_replication_workers = 0']);
my $to_lagging = $move->with(target => $lagging);
like($to_lagging->attempt($_), qr/55000.*no record of taking over/, "with a target that lacks the receipt, the source does not $_") for qw(finish move cancel);
is($one->sql('SELECT count(*) FROM users'), 200, 'and keeps its rows');

my $unaware = Server->create('unaware', copy_of => $one, backup => 'early');
$unaware->sql('INSERT INTO users VALUES (snowflake_nextval(5))');
my $from_unaware = $move->with(source => $unaware);
like($from_unaware->attempt('cancel'), qr/55000.*has taken over/, "a source that lost the seal cannot delete the target's rows");
like($from_unaware->attempt('move'), qr/55000.*both servers may have taken writes/, 'it learns that it has diverged');
like($unaware->complaint('SELECT snowflake_nextval(5)'), qr/55S03/, 'stops');
like($from_unaware->attempt('finish'), qr/55000/, 'and keeps the row that only it has');
$unaware->sql("SELECT statement FROM snowflake_remove_sealed('4-7', '$move->{keys}', true) \\gexec");
is($from_unaware->attempt('finish'), q{}, 'until the operator has removed it');

# Each server is restored from its dump, beside the original.
for my $server ($one, $two)
{
	$server->sql('CREATE DATABASE restored');
	my $dump = $server->basedir . '/dump';
	$server->command_ok([ qw(pg_dump -f), $dump ], $server->name . ' is dumped');
	$server->sql("\\i $dump", 'restored');
}
is($two->sql('SELECT snowflake_shards(), count(*) FROM snowflake_moves', 'restored'), '{[8,9)}|0', 'received shards do not count in a restored dump');
is($one->sql('SELECT snowflake_shards()', 'restored'), '{[0,4)}', 'those that were handed over stay away');
like($one->complaint('UPDATE users SET name = name', 'restored'), qr/55S03/, 'and sealed');

is($to_lagging->attempt('cancel', ', unverified => true'), q{}, 'a source can be told that the target is lost');
is(Move::shards_held($one, $lagging), '{0,1,2,3,4,5,6,7}|{[0,8)} |{[8,9)}', 'and then has the shards again');

done_testing();
