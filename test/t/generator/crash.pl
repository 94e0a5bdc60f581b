# No ID recurs after a crash, with the clock behind.
use strict;
use warnings;
use POSIX qw(strftime);
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0', conf => ['restart_after_crash = on']);
my $behind = 0;

# With the WAL writer stopped, only the generator's own flush gets the horizon to disk.
sub take_uncommitted
{
	my ($count) = @_;
	kill 'STOP', $server->processes('walwriter');
	my $session = $server->session;
	return $session, scalar $session->query("BEGIN; SELECT max(id) FROM snowflake_nextval_batch($count) id");
}

sub crash_and_lose_time
{
	my ($session) = @_;
	$server->crash;
	$session->{run}->kill_kill;
	$server->set_clock(sprintf '%+d', $behind -= 5);
	$server->start;
	return;
}

for my $round (1 .. 3)
{
	my ($session, $highest) = take_uncommitted($round == 2 ? 1_500_000 : 1000);
	crash_and_lose_time($session);
	$server->issues_above($highest, "kill -9 with a transaction open, round $round");
	$server->restart;
}

my $id = $server->next_id;
$server->stop;
$server->set_clock(sprintf '%+d', $behind -= 5);
$server->start;
$server->issues_above($id, 'a clean restart');

my $victim = $server->session;
my ($pid, $taken) = split /\|/, scalar $victim->query('BEGIN; SELECT pg_backend_pid(), snowflake_nextval()');
my $log_position = -s $server->logfile;
kill 'KILL', $pid;
$server->wait_for_log(qr/reinitializing.*ready to accept/s, $log_position);
$victim->{run}->kill_kill;
is($server->sql('SELECT count(*) FROM snowflake_stats'), 0, 'a backend crash resets shared memory');
$server->issues_above($taken, 'and no ID recurs');

$server->sql('SELECT snowflake_reset_horizon()');
# The clock stands still, so that the burst outruns it on any machine.
$server->set_clock(strftime '%Y-%m-%d %H:%M:%S', localtime time + 60);
$server->reconfigure('snowflake.max_lead = 30s');
my ($burst, $ahead) = take_uncommitted(3_000_000);
is($server->sql("SELECT snowflake_timestamp($ahead) > clock_timestamp(), sum(sequence_waits)
	FROM snowflake_stats"), 't|0', 'a burst borrows ticks instead of waiting');
crash_and_lose_time($burst);
$server->issues_above($ahead, 'a burst ahead of the clock, then a crash');

done_testing();
