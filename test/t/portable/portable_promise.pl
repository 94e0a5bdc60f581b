# The portable edition never gives a stored ID again, and no call waits for another's transaction.
use strict;
use warnings;
use Portable;
use Test::More;

my $server = Portable->create('main', clock => '+0', conf => ['max_prepared_transactions = 2']);
my $bulk = 'SELECT snowflake_id() FROM generate_series(1, 3000)';

# Eight IDs a tick, so that most calls meet at the gate.
$server->sql(q{SELECT snowflake_set_layout('sequence=3'); CREATE TABLE taken (id bigint, floor bigint)});
my $stop = $server->load(16,
	'WITH seen AS MATERIALIZED (SELECT snowflake_id() AS floor)
	 INSERT INTO taken SELECT snowflake_id(), floor FROM seen, generate_series(1, 20)');
for my $clock (qw(+0 -2 +3))
{
	$server->set_clock($clock);
	my $goal = 4000 + $server->sql('SELECT count(*) FROM taken');
	$server->wait_for("SELECT count(*) > $goal FROM taken");
}
is($stop->(), q{}, '16 clients have no error while the clock steps');
is($server->sql('SELECT count(*) - count(DISTINCT id), count(*) FILTER (WHERE id <= floor) FROM taken'),
	'0|0', 'and no duplicate or inversion');
is($server->sql('SELECT DISTINCT snowflake_shard(id) FROM taken'), '5', 'and no counter runs into another shard');

# Between its nextval and its setval, a call must keep others from opening a tick.
my $holder = $server->session;
$holder->query_safe('BEGIN; LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE');
$server->set_clock('+4');
my $impatient = q{SET lock_timeout = '1ms'; SET statement_timeout = '1s';};
like($server->complaint("$impatient SELECT snowflake_$_"), qr/57014/, "$_ waits behind the gate, whatever the lock_timeout")
  for 'id()', 'advance(1)';
$holder->query_safe('COMMIT');
$server->set_clock('2030-01-01 00:00:00');
$server->sql('SELECT snowflake_advance(snowflake_first_id(now()) - 1)');
my $latest = $server->next_id;
$holder->query_safe('BEGIN; LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE');
$server->set_clock('2030-01-01 00:00:00.005');
is($server->sql("SET statement_timeout = '1min'; SELECT snowflake_id() - $latest"), 1, 'but a call whose word is a moment old does not queue');
$holder->quit;
$server->set_clock('+4');
$server->sql('SELECT snowflake_reset_horizon(); SELECT snowflake_id()');

$server->install('plain');
my $id = $server->stored_id('plain');
my $patience_ms = 500 * $PostgreSQL::Test::Utils::timeout_default;    # shorter than the session's own
for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
{
	my @sessions = map { $server->session('plain') } 1, 2;
	$_->query_safe("SET statement_timeout = $patience_ms; BEGIN ISOLATION LEVEL $level; SELECT 1") for @sessions;
	my @ids = map { $_->query_safe("SELECT max(id) FROM (($bulk) UNION ALL SELECT snowflake_nextval_batch(9)) made(id)") } (@sessions) x 2;
	is_deeply(\@ids, [ sort { $a <=> $b } @ids ], "open transactions take turns under $level");
	$_->query_safe('COMMIT'), $_->quit for @sessions;    ## no critic (ProhibitCommaSeparatedStatements)
}
$server->sql("BEGIN; INSERT INTO stored $bulk; PREPARE TRANSACTION 'held'", 'plain');
is($server->complaint("SET statement_timeout = '1min'; $bulk", 'plain'), q{}, 'a prepared transaction holds no one up');
like($server->complaint("BEGIN; SAVEPOINT s; SET LOCAL statement_timeout = 20; SELECT count(snowflake_nextval_batch) FROM snowflake_nextval_batch(1e8::bigint)", 'plain'),
	qr/57014/, 'a batch can be cancelled');

$server->crash;
$server->set_clock('-1800');
$server->start;
$server->sql(q{COMMIT PREPARED 'held'}, 'plain');
$server->issues_above($server->sql('SELECT max(id) FROM stored', 'plain'), 'IDs go on after kill -9, with the clock behind', 'plain');
like($server->checked('clock'), qr/^warning: the clock is \d+\.\d+ s behind/, 'the check says that it is behind');

# An open transaction has logged the word ahead, and not flushed that. The batch needs no more WAL.
$server->reconfigure('bgwriter_lru_maxpages = 0', 'autovacuum = off');
kill 'STOP', $server->processes('walwriter');
my $open = $server->session('plain');
$open->query_safe('BEGIN; SELECT snowflake_advance(snowflake_id()); SELECT snowflake_id(); SELECT snowflake_id()');
$id = $server->sql('SELECT max(id) FROM snowflake_nextval_batch(5) id', 'plain');
$server->crash;
$open->quit;
$server->start;
$server->issues_above($id, 'a batch is durable, though its caller writes nothing', 'plain');

my $standby = $server->standby('standby', clock => '-7200');
$id = $server->stored_id('plain');
$server->wait_for_catchup($standby);
is($standby->sql("SELECT snowflake_shard($id), count(*) > 3 FROM snowflake_check()", 'plain'), '5|t', 'a standby reads IDs, and checks');
like($standby->complaint("SELECT snowflake_$_", 'plain'), qr/25006/, "and refuses $_") for 'id()', 'nextval_batch(1)', 'advance(1)';
$standby->promote;
$standby->issues_above($id, 'promoted with its clock behind, it goes on', 'plain');
$standby->stop;

# Scripts set sequences from values that they read a while ago.
my $stale = $server->sql('SELECT last_value - 1 FROM snowflake_portable.word', 'plain');
$id = $server->sql("SELECT max(id) FROM ($bulk) made(id)", 'plain');
$server->sql("SELECT setval('snowflake_portable.word', $stale)", 'plain');
$server->issues_above($id, 'a word that is set back repeats nothing', 'plain');

# With ticks of a second, so that all of this falls into one.
$server->install('coarse');
$server->sql(q{SELECT snowflake_set_layout('tick=1000ms')}, 'coarse');
for my $script (q{SELECT setval(s, v + 1000) FROM earlier;}, q{SELECT setval(s, 1, false) FROM earlier;},
	q{SELECT format('ALTER SEQUENCE %s RESTART', s) FROM earlier \gexec})
{
	is( $server->sql(
			qq{SELECT snowflake_id() AS first \\gset
			   CREATE TEMP TABLE earlier AS SELECT oid::regclass AS s, pg_sequence_last_value(oid) AS v FROM pg_class WHERE relname IN ('word', 'horizon');
			   SELECT count(*) AS rest FROM snowflake_nextval_batch(1024) \\gset
			   SELECT max(snowflake_id()) AS latest FROM generate_series(1, 200) \\gset
\\o /dev/null
			   $script
\\o
			   SELECT snowflake_id() > :latest}, 'coarse'),
		't', "nor does a script that sets both sequences: $script");
}

# The lines of a data-only dump, in one transaction, within a tick that has had IDs.
$server->sql('SELECT snowflake_id()', 'coarse');
my $seed = join "\n", 'BEGIN;', $server->dump_of('coarse', '-a') =~ /^SELECT pg_catalog[.]setval.*/mg, 'COMMIT;';
for my $later (qw(+5 +40d))
{
	$server->set_clock($later);
	for my $between (q{}, 'SELECT snowflake_advance(snowflake_first_id(now()) - (2::bigint << 23));')
	{
		is($server->sql("SELECT max(id) AS latest FROM snowflake_nextval_batch(1024) id \\gset
			SELECT max(snowflake_id()) AS latest FROM generate_series(1, 300) \\gset
\\o /dev/null\n$seed $between\n\\o\nSELECT snowflake_id() > :latest", 'coarse'),
			't', "nor does a seed file at $later $between");
	}
}

$server->set_clock('+10');
$id = $server->stored_id('plain');
$server->set_clock('+2000d');
like($server->complaint('SELECT snowflake_id()', 'plain'), qr/55S02: the clock has jumped/, 'a clock that jumps ahead is refused');
like($server->checked('clock'), qr/^error: the clock has jumped/, 'the check says so');
$server->set_clock('+11');
is($server->sql(q{SELECT snowflake_timestamp(snowflake_id()) < now() + '1 min'}, 'plain'), 't', 'the refusal changed nothing');
$server->sql('CREATE DATABASE aged TEMPLATE plain');
$server->set_clock('+1800d');
$server->issues_above($id, 'IDs go on after almost five idle years', 'aged');
is($server->sql(q{SELECT status FROM snowflake_check() WHERE name = 'clock'}), 'ok', 'of which the check thinks nothing');
$server->set_clock('+2000d');
$server->sql('SELECT snowflake_advance(snowflake_first_id(now()))', 'plain');
$server->issues_above($id, 'after more, the hint\'s statement lets them go on', 'plain');
$server->restart;
like($server->next_id, qr/^\d+\z/, 'as a restart does');

$server->set_clock('+12');
like($server->complaint('SELECT snowflake_id()', 'plain'), qr/55S01: .* far behind/, 'if that clock was wrong, IDs stop when it is corrected');
$server->sql('SELECT snowflake_reset_horizon()', 'plain');
$server->issues_above($id, 'until the horizon is reset', 'plain');
$server->set_clock('@2020-01-01 00:00:00');
like($server->complaint('SELECT snowflake_id()'), qr/55S01: .* before the layout's epoch/, 'a clock before the epoch is refused');
$server->set_clock('@2095-01-01 00:00:00');
like($server->complaint('SELECT snowflake_id()'), qr/2200H/, 'as is one past the layout\'s end');

done_testing();
