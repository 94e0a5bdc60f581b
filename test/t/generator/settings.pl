# Settings as people get them wrong, before and after the library has loaded.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
my $next = 'SELECT snowflake_nextval()';
$server->sql('CREATE ROLE app LOGIN');

like($server->complaint("SET snowflake.shard_id = 9000; $next"), qr/22003: shard 9000/,
	'a bad first SET does not fall back to the configured shard');
like($server->complaint("SET snowflake.shard_id = 'x'; $next"), qr/22023.*"x"/, 'nor does a non-number');

$server->reconfigure(q{snowflake.shards = ' 1000, 3 - 6,0-4 '});
is($server->sql('SELECT count(snowflake_nextval(s)) FROM unnest(ARRAY[0, 4, 6, 1000]) s'),
	4, 'owned shards issue');
like($server->complaint("SELECT snowflake_$_"), qr/55S03: shard 7 is not owned/, "$_ is refused")
  for 'nextval(7)', 'nextval_batch(1, 7)';
like($server->complaint(q{SET ROLE app; SET snowflake.shards = ''; SELECT snowflake_nextval(7)}),
	qr/55S03/, 'a SET before the library has loaded opens no shard');
{
	local $ENV{PGOPTIONS} = '-c snowflake.shards=';
	like($server->complaint('SELECT snowflake_nextval(7)'), qr/55000: .*was lost/, 'nor does a connection option');
}

my $endless = $server->launch(q{DO $$ BEGIN LOOP PERFORM snowflake_nextval(); END LOOP; END $$});
$server->wait_for('SELECT issued > 0 FROM snowflake_stats WHERE shard = 5');
$server->reconfigure(q{snowflake.shards = '6'});
like(($endless->())[1], qr/55S03: shard 5/, 'a reload stops a running statement');
like($server->checked('shard_id'), qr/^error: shard 5 is not owned/, 'the check says so');

# The statement ends when the row appears, with the list that it has then.
$server->sql('CREATE TABLE stop ()');
my $until_stopped = q{DO $$ DECLARE zone text := current_setting('timezone'); BEGIN
    WHILE NOT EXISTS (TABLE stop) LOOP
        PERFORM snowflake_nextval(6); ASSERT zone = current_setting('timezone');
    END LOOP;
    PERFORM snowflake_nextval(6); DELETE FROM stop;
    RAISE NOTICE 'has %', current_setting('snowflake.shards'); END $$};

sub launch_until_stopped
{
	$server->sql('SELECT snowflake_stats_reset()');
	my $running = $server->launch($until_stopped);
	$server->wait_for('SELECT issued > 0 FROM snowflake_stats WHERE shard = 6');
	return $running;
}

my $file = $server->data_dir . '/postgresql.conf';
for my $fault ('this is no setting', 'no_such_setting = 1')
{
	my ($running, $size, $position) = (launch_until_stopped(), -s $file, -s $server->logfile);
	$server->configure(q{snowflake.shards = '7'}, $fault);
	$server->reload;
	$server->wait_for_log(qr/no changes were applied/, $position);
	$server->sql('INSERT INTO stop DEFAULT VALUES');
	like(($running->())[1], qr/has 6$/m, "a reload that is rejected for '$fault' changes nothing");
	truncate $file, $size or BAIL_OUT("cannot truncate $file: $!");
}

# With the IDs far ahead of the clock, the horizon need not move, so only the reload can stop them.
$server->sql(q{SELECT snowflake_advance(snowflake_first_id(now() + '50 min'))});
$endless = launch_until_stopped();
$server->reconfigure(q{snowflake.shards = '6-7'}, q{timezone = 'Asia/Tokyo'});
$server->sql('SELECT snowflake_stats_reset()');
$server->wait_for('SELECT issued > 1 FROM snowflake_stats WHERE shard = 6');
$server->reconfigure(q{snowflake.shards = '7'});
like(($endless->())[1], qr/55S03: shard 6/, 'the second reload of a statement is seen too, and the first changed nothing else in it');
$server->sql('SELECT snowflake_reset_horizon()');

for my $what (qw(ALL SEQUENCES))
{
	like($server->complaint("SELECT snowflake_nextval(7); DISCARD $what; SELECT snowflake_lastval()"),
		qr/55000/, "DISCARD $what forgets the last ID");
}
is($server->sql('SELECT snowflake_nextval(7) AS id \gset
	RESET ALL; DISCARD PLANS; SELECT snowflake_lastval() = :id'), 't', 'and nothing else does');
like($server->complaint('SELECT snowflake_lastval()'), qr/LOCATION: +snowflake_lastval, generate\.cpp/,
	'an error names the place that raised it');

$server->reconfigure(q{snowflake.shards = none});
like($server->complaint("SELECT snowflake_$_"), qr/55S03: shard \d is not owned.*"none"/s, "with no shards, $_ is refused")
  for 'nextval()', 'nextval(0)';
like($server->checked('shard_id'), qr/^ok: this server has no shard/, 'which is no fault');

my %causes = ('5,' => 'comma', '9-5' => 'ends before', '5 6' => 'neither', '5,65536' => 'not within');
for my $list (sort keys %causes)
{
	$server->reconfigure("snowflake.shards = '$list'");
	like($server->complaint($next), qr/22023.*$causes{$list}/s, "the list '$list' opens no shard");
}

$server->reconfigure(q{snowflake.shards = ''}, q{snowflake.registry = 'dbname=none'});
like($server->complaint($next), qr/55000.*shared_preload_libraries/s, 'a registry needs preloading');
like($server->checked('lease'), qr/^error: .* not preloaded/, 'the check says so');

done_testing();
