# The manual's move under writers, with kill -9 of both servers inside each step and after it.
use strict;
use warnings;
use Move;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;
use Test::More;

# Its clock is ahead, so that the other could repeat its IDs.
my $one = Move::server(one => '0-7', clock => '+600');
plan skip_all => 'a row filter needs PostgreSQL 15' if $one->pg_version < 15;
my $two = Move::server(two => '8', conf => ['wal_retrieve_retry_interval = 100ms']);
my $move = Move->new(source => $one, target => $two);
my $application = $move->application('application');
my $stop_writers = Move::start_writers($application);

sub crash_both
{
	$_->crash for $one, $two;
	$_->start for $one, $two;
	return;
}

# The script is cut short each time that it turns to the other server, and then runs again from its
# start, without any CREATE that it had done.
sub with_crashes
{
	my (@step) = @_;
	my @parts = split /^(?=\\connect)/m, Move::scripts(@step);
	my $done = q{};
	for my $part (@parts)
	{
		is(($move->attempt_script($done . $part))[1], q{}, "@step goes on after a crash");
		$done .= $part =~ s/^CREATE .*?;$//msgr;
		crash_both();
	}
	return;
}

# The crash comes while a statement of the step waits on that server for the other statement's lock.
sub crash_inside
{
	my ($server, $statement, @step) = @_;
	my $holder = $server->session;
	$holder->query_safe("BEGIN; $statement");
	my $file = $server->basedir . "/$step[0].sql";
	append_to_file($file, $move->with_variables(Move::scripts(@step)));
	my $running = $server->launch("\\i '$file'");
	$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query ~ 'snowflake_(seal|checksum|unseal|internal)'});
	crash_both();
	$holder->quit;
	like(($running->())[1], qr/connection/, "@step is killed half-way");
	return;
}

with_crashes('Check');
with_crashes('Copy', 0);
with_crashes('Copy', 1);
crash_inside($one, 'LOCK photos IN ROW EXCLUSIVE MODE', 'Seal');
with_crashes($_) for qw(Seal Wait);
crash_inside($two, 'LOCK photos', 'Compare');
with_crashes('Compare');
with_crashes('Hand over', 0);
crash_inside($two, 'LOCK photos IN ACCESS SHARE MODE', 'Hand over', 1);
with_crashes('Hand over', 1);
with_crashes('Remove', 0);
crash_inside($one, 'SELECT FROM users WHERE snowflake_shard(id) = 7 FOR SHARE', 'Remove', 1);
with_crashes('Remove', 1);

Move::await_writes($application, 'done');
is($stop_writers->(), q{}, 'the application ran throughout');
my $shards_held = 'SELECT array_agg(DISTINCT snowflake_shard(id)), snowflake_shards() FROM photos';
is($one->sql($shards_held) . $two->sql($shards_held), '{0,1,2,3}|{[0,4)}{4,5,6,7}|{[4,9)}', 'each server has its shards');
is($one->sql($_) + $two->sql($_), 1000, 'with the rows from before') for 'SELECT count(*) FROM photos WHERE caption IS NULL';
Move::audit($application, 'first second', 'the ledger agrees');

done_testing();
