# The generator beside prepared transactions, DDL, dumps and logical decoding.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => ['max_prepared_transactions = 2']);
my $next = 'SELECT snowflake_nextval()';

sub wait_for_horizon_to_move
{
	my $horizon = $server->sql('SELECT last_value FROM snowflake_horizon');
	return $server->wait_for("SELECT last_value > $horizon + 1000 FROM snowflake_horizon");
}

$server->sql(
	q{CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
	  SELECT pg_create_logical_replication_slot('slot', 'test_decoding')});
my $id = $server->sql('BEGIN; SAVEPOINT s; INSERT INTO photos DEFAULT VALUES RETURNING id; COMMIT');
like($server->sql(q{SELECT data FROM pg_logical_slot_get_changes('slot', NULL, NULL)}),
	qr/INSERT: id\[bigint\]:$id\nCOMMIT/, 'logical decoding sees the row');

$server->sql("BEGIN; $next; PREPARE TRANSACTION 'pending'");
my $stop = $server->load(2, 'INSERT INTO photos DEFAULT VALUES');
wait_for_horizon_to_move();
$server->command_ok([ qw(pg_dump postgres -f), $server->basedir . '/dump' ], 'pg_dump under load');
like($server->complaint(q{SELECT snowflake_set_layout('twitter')}), qr/55000/,
	'a new layout is refused without waiting for anyone');
wait_for_horizon_to_move();
is($stop->(), q{}, 'the horizon moves past a prepared transaction');
$server->sql(q{ROLLBACK PREPARED 'pending'; DROP TABLE photos; SELECT pg_drop_replication_slot('slot')});

$server->sql('DROP EXTENSION snowflake');
$id = $server->sql("BEGIN; CREATE EXTENSION snowflake; $next; ROLLBACK; CREATE EXTENSION snowflake");
$server->issues_above($id, 'CREATE EXTENSION rolled back');

# A call may find the function gone. Nothing else may go wrong.
$server->sql('CREATE TABLE taken (id bigint PRIMARY KEY)');
$stop = $server->load(3,
	q{DO $$ BEGIN INSERT INTO taken SELECT snowflake_nextval() FROM generate_series(1, 20);
	  EXCEPTION WHEN undefined_function OR object_not_in_prerequisite_state THEN NULL;
	  WHEN internal_error THEN ASSERT SQLERRM LIKE 'cache lookup failed for function%', SQLERRM; END $$});
for my $round (1 .. 30)
{
	my $swap = 'DROP EXTENSION snowflake; CREATE EXTENSION snowflake';
	$server->sql($round % 2 ? $swap : "BEGIN; $swap; COMMIT");
	$server->wait_for('SELECT last_value > 0 FROM snowflake_horizon');
}
is($stop->(), q{}, 'DROP and CREATE EXTENSION under load');

# First callers line up behind a lock, with no shared memory yet.
$server->restart;
my $gate = $server->session;
$gate->query_safe('SELECT pg_advisory_lock(1)');
my @callers = map { $server->launch("$next FROM pg_advisory_lock_shared(1)") } 1 .. 8;
$server->wait_for('SELECT count(*) = 8 FROM pg_locks WHERE NOT granted');
$gate->quit;
my %distinct = map { scalar $_->() => 1 } @callers;
is(scalar(grep { /^\d+$/ } keys %distinct), 8, 'first callers at once');

# More databases than shared memory has entries for.
$id = $server->next_id;
$server->sql('CREATE DATABASE model');
$server->sql('CREATE EXTENSION snowflake', 'model');
my $strategy = $server->pg_version >= 15 ? 'STRATEGY file_copy' : q{};
my @ids = split /\n/, $server->sql(join q{}, map {
	"CREATE DATABASE d$_ TEMPLATE model $strategy;\n\\c d$_\n$next;\n\\c postgres\nDROP DATABASE d$_;\n"
} 1 .. 1100);
is(scalar(grep { $ids[$_] > ($_ ? $ids[ $_ - 1 ] : $id) } 0 .. $#ids), 1100, '1,100 databases come and go');
$server->issues_above($ids[-1], 'and one whose entry was evicted goes on');
is($server->sql(q{SELECT sum(size) < 1000 FROM pg_shmem_allocations WHERE name LIKE 'snowflake%'}),
	't', 'the main segment holds next to nothing');
unlike(PostgreSQL::Test::Utils::slurp_file($server->logfile), qr/deadlock|leak|WARNING/, 'the log is clean');

done_testing();
