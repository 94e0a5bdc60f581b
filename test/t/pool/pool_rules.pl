# The pool on one running server: grants, rights, changes of the pool, and a clock that steps.
# Needs: pgbouncer
use strict;
use warnings;
use List::Util qw(uniq);
use Pool qw(create_server call reserve reserve_many start_reserving note_server_ids none_overlap is_portable);
use Pooler;
use Server;
use Test::More;

# Long enough that a span ends only when the test moves the clock.
my $period = 1_200_000;
my $server = create_server('main', clock => '+0');
my $internal = is_portable() ? 'snowflake_portable' : 'snowflake_internal';
my $offset = 0;
sub step { my ($seconds) = @_; return $server->set_clock(sprintf '%+d', $offset += $seconds) }
sub set_pool { my ($shards, $more) = @_; return $server->sql("SELECT snowflake_set_pool('$shards', '20 min'" . ($more // q{}) . ')') }

like($server->complaint(call()), qr/55000.*no pool/, 'without a pool, the error says so');
is($server->checked('pool'), q{}, 'and the check has no row');

note_server_ids($server, 100);
my $installer = is_portable() ? 'app' : 'postgres';
$server->sql("CREATE ROLE web; CREATE ROLE other; ALTER DEFAULT PRIVILEGES FOR ROLE $installer GRANT ALL ON TABLES TO web");
set_pool('100-104');
my $first = reserve($server);
is_deeply([ @{$first}{qw(shard layout)} ], [ 100, $server->sql('SELECT snowflake_current_layout()') ],
	'a grant names a shard of the pool, and the layout');
ok($first->{start} < $first->{now} + 2000 && $first->{end} <= $first->{now} + $period
	  && $first->{end} > $first->{now} + $period / 2, 'its span is the next period');
my $renewed = reserve($server, $first);
is("@{$renewed}{qw(shard start)}", "100 $first->{end}", 'a renewal goes on from the end');
is(reserve($server, $first)->{shard}, 100, 'a caller whose reply was lost keeps its shard');
my $copy = reserve($server, $renewed);
ok($copy->{shard} == 101 && $copy->{start} >= $renewed->{end}, 'one that was overtaken gets another, from its end on');
like($server->complaint('SELECT snowflake_nextval(100)'), qr/55S03.*pool/, 'the server makes no ID on a pooled shard');
like($server->complaint('SET snowflake.shard_id = 104; SELECT snowflake_nextval_batch(5)'), qr/55S03/, 'in any way');

is($server->checked('pool'), 'ok: 2 of 5 shards are reserved', 'the check counts the holders');
reserve($server) for 1 .. 2;
like($server->checked('pool'), qr/^warning: 4 of 5.*Widen/, 'and warns before the pool is full');
my $fifth = reserve($server);
like($server->complaint(call()), qr/55S03.*full.*Widen/s, 'a full pool says to widen it');
like($server->checked('pool'), qr/^error: 5 of 5/, 'as does the check');
is(reserve($server, $fifth)->{shard}, 104, 'its holders still renew');
is($server->sql('SET ROLE other; SELECT count(*) FROM snowflake_pool WHERE is_reserved AND span_end > now()'),
	5, 'any role sees the view');
step(1300);
my $successor = reserve($server);
is($successor->{shard}, 100, 'a shard is free when its span has ended');
is(reserve($server, $first)->{shard}, 101, 'a holder that wakes up to find its shard taken gets another');
none_overlap('grants, renewals and lost replies');

like($server->complaint('BEGIN;' . call()), qr/2D000/, 'it cannot run in a transaction');
like($server->complaint('SET default_transaction_read_only = on;' . call()), qr/25006/, 'nor in a read-only session');
like($server->complaint("SET ROLE web;\n" . call()), qr/42501/, 'it is by grant');
like($server->complaint("SET ROLE web; SELECT $internal.pool_grant(NULL, NULL, 1)"), qr/42501/, 'and so is its inner part');
$server->sql('GRANT EXECUTE ON PROCEDURE snowflake_reserve TO web');
is(scalar reserve_many($server, "SET ROLE web;\n" . call()), 1, 'one grant is enough');
like($server->complaint("SET ROLE web; $_"), qr/42501/, "and does not allow $_")
  for q{SELECT snowflake_set_pool('none')}, "UPDATE $internal.pool_spans SET end_ms = 0", "TRUNCATE $internal.pool_settings",
  "SELECT $internal.pool_claim(5, 0, 0)", "SELECT $internal.pool_extend_reach(0)", "SELECT $internal.pool_resume()", "SELECT $internal.pool_handover()",
  "SELECT $internal.pool_write_record('{}', 1000)", "SELECT $internal.pool_pick_free(0)", "BEGIN; LOCK $internal.pool_gate",
  "SELECT setval('$internal.pool_reach', 0)", "SELECT $internal.pool_forget_future(0)", 'SELECT snowflake_advance(1)';
like($server->complaint(call({ shard => 103, end => $successor->{end} + 86_400_000 })), qr/55S01/, 'an end in the far future is refused');
is(reserve($server)->{shard}, 103, 'and changes nothing');

set_pool('101-104,1000-1999');
my $after = note_server_ids($server, 100);
cmp_ok($after->{start}, '>=', $successor->{end}, 'a shard that leaves the pool goes on above its last span');
step(1300);
my $waiter = $server->session;
$waiter->query_safe('SET client_min_messages = error; SELECT snowflake_nextval(100)');
set_pool('100-104,1000-1999');
like(($waiter->query('SELECT snowflake_nextval(100)') // q{}) . $waiter->{stderr}, qr/55S03/,
	'a connection that has used a shard stops when it enters the pool');
$waiter->quit;
note_server_ids($server, 99);
step(-600);
set_pool('99-104,1000-1999');
is(reserve($server, { shard => 99, end => 0 })->{shard}, 99, 'a shard enters the pool while the clock is behind its IDs');
step(600);
none_overlap('changes of the pool');

my $renewals = "CALL snowflake_reserve() \\gset\n\\echo :shard|:start_ms|:end_ms|:now_ms|:layout\n" x 40
  . "CALL snowflake_reserve(:shard, NULL, :end_ms);\n";
my @all = start_reserving($server->connstr('postgres'), 4, "SET default_transaction_isolation = serializable;\n$renewals")->();
is(scalar @all, 164, 'concurrent callers all succeed, whatever their isolation level');
is(scalar uniq(map { $_->{shard} } @all), 160, 'each on a shard of its own');

@all = start_reserving(Pooler->start($server)->connstr, 3, $renewals)->();
is(scalar @all . q{ } . uniq(map { $_->{shard} } @all), '123 120', 'so do callers that share a connection of PgBouncer');
none_overlap('concurrent callers');

my $held = reserve($server);
step(-3000);
like($server->complaint(call($held)), qr/55S01.*too early/, 'with the clock far back, a renewal is refused');
like($server->checked('pool'), qr/^error: the clock is .* behind/, 'and the check says why');
start_reserving($server->connstr('postgres'), 1, call() x 3)->();
step(3000);
$held = reserve($server, $held);
step(2000 * 86_400);
like($server->complaint(call($held)), qr/55S02/, 'a clock that jumps far ahead is refused');
step(-2000 * 86_400);
is(reserve($server, $held)->{start}, $held->{end}, 'and all is well once it is corrected');
step(7200);
my $early = reserve($server);
step(-7200);
start_reserving($server->connstr('postgres'), 1, call() x 3)->();
step(7200);
cmp_ok(reserve($server, $early)->{start}, '>=', $early->{end}, 'a smaller jump is believed');
none_overlap('a clock that steps either way');

my $ahead = sub { "SELECT snowflake_advance(snowflake_first_id(clock_timestamp() + '$_[0]'))" };
like($server->complaint($ahead->('30 min')), qr/22023.*period/s, 'an advance beyond the period is refused');
my $id_time = $server->sql(q{SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint + 1500});
my $returned = $server->sql("SELECT snowflake_advance(snowflake_first_id(to_timestamp($id_time / 1000.0)));
	SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)");
cmp_ok($returned, '>', $id_time, 'a shorter one returns when the holders have passed the ID');
step(-60);
cmp_ok(reserve($server)->{start}, '>', $id_time, 'and new spans stay above it, whatever the clock does');

step(1400);
$server->sql(q{SELECT snowflake_set_pool('3000', '20 min', clock_timestamp() + '10 min')});
my $late = reserve($server);
cmp_ok($late->{start}, '>', $late->{now} + 300_000, 'no span starts before start_at');
none_overlap('advances');

sub database_with
{
	my ($name, $layout, $shards) = @_;
	is_portable() ? $server->install($name) : $server->sql("CREATE DATABASE $name; \\c $name\nCREATE EXTENSION snowflake");
	return $server->sql("SELECT snowflake_set_layout('$layout'); SELECT snowflake_set_pool('$shards', '20 min')", $name);
}

database_with('seconds', 'time=32 shard=13 sequence=10 tick=1s epoch=2020-01-01T00:00:00.250Z', '5000-5009');
my @slow = reserve($server, undef, 'seconds');
push @slow, reserve($server, $slow[-1], 'seconds');
is_deeply([ map { $_ % 1000 } map { @{$_}{qw(start end)} } @slow ], [ (250) x 4 ], 'spans are whole ticks');
cmp_ok($slow[1]{end}, '<=', $slow[1]{now} + $period, 'and still end within the period');
like($server->complaint(q{SELECT snowflake_set_layout('twitter')}, 'seconds'), qr/55000/, 'a grant fixes the layout');
like($server->complaint(q{SELECT snowflake_set_pool('5000', '2 s')}, 'seconds'), qr/22023/, 'a period has three ticks');

my $epoch = $server->sql(q{SELECT to_char(clock_timestamp() AT TIME ZONE 'UTC' - interval '7 min', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')});
database_with('brief', "time=20 shard=13 sequence=10 epoch=$epoch", '6000');
my $final = reserve($server, undef, 'brief');
is($final->{end}, $server->sql("SELECT (extract(epoch FROM timestamptz '$epoch') * 1000)::bigint + 1048576"),
	'a span ends with the layout');
like($server->complaint(call($final), 'brief'), qr/2200H/, 'and there is no next');
none_overlap('other layouts');

is($server->sql("SELECT $internal.pool_fingerprint('{[100,200),[300,301)}', 30000)"), 1776859011707,
	'a mark is the same on every version, so that a dump keeps its pool');
is( $server->sql(
		"SELECT count(*) - count(DISTINCT $internal.pool_fingerprint(int4multirange(int4range(first, after)), seconds * 1000))
		 FROM generate_series(0, 8000, 250) first, generate_series(greatest(first, 250), 8000, 250) after, generate_series(1, 60) seconds
		 WHERE first < after OR after = 250"),
	0, 'and everyday pools have marks of their own');

is( $server->sql(
		"ALTER SEQUENCE $internal.pool_reach RESTART @{[ 5000 << 19 ]};
		 SELECT $internal.pool_reach_ms() FROM $internal.pool_extend_reach(1)"),
	5000, 'the reach does not fall after its sequence is restarted');

done_testing();
