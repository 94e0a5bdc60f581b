# Clocks that step back, jump ahead, stand still or leave the layout.
use strict;
use warnings;
use Server;
use Test::More;

# Far less than the machine has been up, which alone exposes no jump.
my @strict = ('snowflake.max_clock_jump = 2s', 'restart_after_crash = on');
my $late = Server->create('late', clock => '+0', conf => \@strict);
my $preloaded = Server->create('preloaded', clock => '+0', conf => [ @strict, 'shared_preload_libraries = snowflake' ]);
$late->sql('SELECT snowflake_check()');
for my $node ($late, $preloaded)
{
	$node->set_clock('+10');
	like($node->complaint('SELECT snowflake_nextval()'), qr/55S02/, $node->name . ': a short jump is refused');
	$node->crash_backend;
	like($node->complaint('SELECT snowflake_nextval()'), qr/55S02/, 'also after a backend crash');
	$node->sql('SET snowflake.max_clock_jump = -1; SELECT snowflake_nextval_batch(0)');
	$node->crash_backend;
	is($node->complaint('SELECT snowflake_nextval()'), q{}, 'a jump that was vouched for stays believed');
	$node->stop;
	$node->set_clock('+30');
	$node->start;
	is($node->complaint('SELECT snowflake_nextval()'), q{}, 'and a new start has a new reference');
	$node->stop;
}

my $server = Server->create('main', clock => '+0');
my $next = 'SELECT snowflake_nextval()';
my $policy = 'SET snowflake.on_clock_rollback =';

$server->set_clock('+10y');
like($server->complaint($next), qr/55S02: the clock has jumped 36\d\d\.\d days ahead/,
	'a jump before the first ID');
$server->set_clock('+0');
my $session = $server->session;
my $id = $session->query_safe($next);
$server->set_clock('+10y');
$session->query($next);
like($session->{stderr}, qr/55S02.*HINT: +Correct the clock/s, 'a jump in an open connection');
like($server->checked('clock'), qr/^error: the clock has jumped/, 'the check sees it');
$server->set_clock('+0');
is($server->sql("$policy error; SELECT snowflake_timestamp(snowflake_nextval()) <= clock_timestamp()"),
	't', 'all is well once it is corrected');
$session->quit;

$server->set_clock('+60');
$id = $server->next_id;
$server->set_clock('+0');
like($server->complaint("$policy $_; $next"), qr/55S01: the clock is [56]\d\.\d+ s behind.*HINT/s,
	"$_ refuses a rollback of a minute")
  for qw(error wait);
like($server->complaint($next), qr/^psql.*WARNING: +55S01/, 'continue warns');
is($server->complaint($next), q{}, 'but not every time');
is($server->sql("SELECT count(DISTINCT id), min(id) > $id FROM snowflake_nextval_batch(5000) id"),
	'5000|t', 'and goes on above the earlier IDs');
is($server->sql(q{SELECT clock_rollbacks, largest_rollback > '50 s' FROM snowflake_stats}),
	'1|t', 'the rollback is counted once');
like($server->checked('clock'), qr/^warning: the clock is .* behind/, 'the check warns');

my $patient = "$policy wait; SET snowflake.max_clock_wait = '2min'; $next";
my $waiting = $server->launch($patient);
$server->cancel_waiter('SnowflakeClock');
like(($waiting->())[1], qr/57014/, 'a wait for the clock can be cancelled');
$waiting = $server->launch($patient);
$server->await_waiter('SnowflakeClock');
$server->set_clock('+62');
cmp_ok(scalar $waiting->(), '>', $id, 'and ends when the clock is corrected');

$server->restart;
is($server->complaint("$policy error; $next"), q{}, 'the floor of a restart is no rollback');

# A clock that is believed, and wrong.
$server->sql('CREATE DATABASE other');
$server->sql('CREATE EXTENSION snowflake', 'other');
$server->set_clock('+1y');
$server->sql("SET snowflake.max_clock_jump = -1; $next");
is($server->complaint($next), q{}, 'one call vouches for a jump');
my $others = $server->next_id('other');
$server->set_clock('+70');
$server->sql('SELECT snowflake_reset_horizon()');
is($server->complaint("$policy error; $next"), q{}, 'snowflake_reset_horizon recovers');
$server->issues_above($others, 'and takes nothing from another database', 'other');
$server->sql('DROP DATABASE other');

$server->set_clock('2024-12-31 23:59:50');
like($server->complaint($next), qr/55S01: the clock is 10.000 s before the layout's epoch/,
	'before the epoch');

# From here the clock stands still.
$server->reconfigure('snowflake.max_clock_jump = -1', 'snowflake.on_clock_rollback = error');
my @results;
for my $ms (qw(500 500 250 500))
{
	$server->set_clock("2050-01-01 00:00:00.$ms");
	push @results, ($server->psql('postgres', $next))[1];
}
is_deeply(\@results, [ $results[0], $results[0] + 1, q{}, $results[0] + 2 ],
	'a refusal does not reset the sequence');

$waiting = $server->launch('SELECT snowflake_nextval(6) FROM generate_series(1, 1025)');
$server->cancel_waiter('SnowflakeSequence');
like(($waiting->())[1], qr/57014/, 'the wait for the next tick can be cancelled');
$waiting = $server->launch('SELECT snowflake_nextval(7) FROM generate_series(1, 1025)');
$server->await_waiter('SnowflakeSequence');
$server->set_clock('2050-01-01 00:00:01');
my @ids = split /\n/, $waiting->();
is_deeply(\@ids, [ (map { $ids[0] + $_ } 0 .. 1023), $ids[0] + (500 << 23) ],
	'the 1,025th ID of a tick is the first of a later one');

$server->set_clock('2059-11-04 19:53:47.7755');
is($server->sql('SELECT max(id) FROM snowflake_nextval_batch(1024, 8191) id'),
	'9223372036854775807', 'the last tick gives IDs');
like($server->checked('layout'), qr/^warning/, 'the check warns of the end');
like($server->complaint('SELECT snowflake_nextval(8191)'), qr/2200H/, 'until it is spent');
$server->set_clock('2059-11-04 19:53:47.7765');
like($server->complaint($next), qr/2200H.*HINT/s, 'the next tick gives none');
like($server->checked('layout'), qr/^error/, 'and the check says so');

done_testing();
