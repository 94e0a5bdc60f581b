# Any snapshot that first reads a table after its swap sees what it sees in a control table, which gets
# the same writes and is not converted. SNOWFLAKE_SEED picks the first run, and SNOWFLAKE_SEEDS their number.
use strict;
use warnings;
use List::Util qw(uniq);
use Online qw(steps_of start_step digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create('main',
	conf => [ 'max_prepared_transactions = 4', 'client_min_messages = error', 'synchronous_commit = off',
		'wal_writer_delay = 10ms', 'wal_log_hints = on', 'hot_standby_feedback = on', 'wal_receiver_status_interval = 1' ]);
$server->sql(<<'SQL');
CREATE FUNCTION prose(seed integer) RETURNS text LANGUAGE sql
	AS $$SELECT string_agg(md5(seed || ' ' || i), '') FROM generate_series(1, 130) i$$;
CREATE FUNCTION write(kind integer, key integer) RETURNS void LANGUAGE plpgsql AS $body$
DECLARE
	name text;
BEGIN
	FOREACH name IN ARRAY '{converted,control}'::text[] LOOP
		EXECUTE format((ARRAY[
			'UPDATE %s SET n = n + 1 WHERE id = $1',
			'UPDATE %s SET n = n + 1 WHERE id IN ($1, $1 + 4, $1 + 8)',
			'UPDATE %s SET body = prose(n + $1) WHERE id = $1',
			'UPDATE %s SET tag = -tag WHERE id = $1',
			'DELETE FROM %s WHERE id = $1',
			'INSERT INTO %s VALUES ($1, $1, 0, prose($1)) ON CONFLICT (id) DO UPDATE SET n = 0',
			'SELECT FROM %s WHERE id = $1 FOR KEY SHARE'])[kind], name) USING key;
	END LOOP;
END $body$;
SQL
my $standby = $server->standby('standby');
$server->wait_for('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');

# Each client has keys of its own. A lock and then a write in a subtransaction make a multixact.
my $writer = <<'SQL';
\set key 4 * random_exponential(1, 500, 8) + :client_id
\set kind random(1, 7)
\set other random(1, 7)
\set way random(1, 10)
BEGIN;
SELECT write(:other, :key);
SAVEPOINT s;
SELECT write(:kind, :key);
\if :way <= 2
ROLLBACK TO s;
\endif
\sleep 1 ms
\if :way = 3
ROLLBACK;
\elif :way = 4
PREPARE TRANSACTION ':client_id';
\sleep 2 ms
COMMIT PREPARED ':client_id';
\else
COMMIT;
\endif
\if :way >= 9
-- Under REPEATABLE READ, a client updates the row that it has just committed. With no row, gset fails.
INSERT INTO own (client) VALUES (:client_id) RETURNING id \gset
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT 1;
\sleep 5 ms
UPDATE own SET client = -1 WHERE id = :id RETURNING client \gset
COMMIT;
\endif
\sleep 3 ms
SQL

sub start_over
{
	return $server->sql(<<'SQL');
DROP TABLE IF EXISTS converted, control, own;
CREATE TABLE converted (id serial PRIMARY KEY, tag integer UNIQUE, n integer, body text) WITH (fillfactor = 80);
CREATE TABLE control (LIKE converted INCLUDING INDEXES);
CREATE TABLE own (id serial PRIMARY KEY, client integer);
INSERT INTO converted SELECT g, g, 0, CASE g % 9 WHEN 0 THEN prose(g) END FROM generate_series(1, 2000) g;
INSERT INTO control TABLE converted;
SQL
}

# By heap scan, by each index, and by an index alone.
sub contents
{
	my ($reader, $table) = @_;
	return $reader->query_safe(
		'SET LOCAL enable_seqscan = on; SELECT ' . digest($table) . '; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SELECT '
		  . digest(map { "(SELECT $_)" } "* FROM $table WHERE id > 0", "* FROM $table WHERE tag < 9999", "id FROM $table WHERE id > 0"));
}

sub take_snapshot
{
	my ($reader) = @_;
	return $reader->query_safe('ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
}

# The readers of a server take turns to renew their snapshots, the later ones more seldom. The last one
# stops at that step: from then on nothing can be pruned, while before it places are reused.
sub convert_among
{
	my ($readers, $last_renewal) = @_;
	my $is_held = 0;
	for my $step (steps_of($server, q{'{converted.id,own.id}'}))
	{
		take_snapshot($_->[-1]) for $is_held ? () : @{$readers};
		$is_held ||= $step =~ $last_renewal;
		my $finish = start_step($server, $step, 'conversion');
		my $is_swapped = q{SELECT atttypid = 'bigint'::regtype FROM pg_attribute WHERE (attrelid, attnum) = ('converted'::regclass, 1)};
		do
		{
			take_snapshot($_->[ $is_held ? rand(@{$_} - 1) * rand : rand @{$_} ]) for @{$readers};
			$server->sql('VACUUM (SKIP_LOCKED, TRUNCATE false) converted') if rand() < 0.3;
		} while ($server->sql("SELECT count(*) > 0 AND NOT ($is_swapped) FROM pg_stat_activity WHERE application_name = 'conversion'") eq 't');
		my (undef, $said) = $finish->();
		die "$step: $said\n" if $said =~ /ERROR|WARNING|connection/;
		last if $step =~ /_swap/;
	}
	return;
}

my @readers = map { [ $_->session, $_->session, $_->session, $_->session, $_->session, $_->session ] } $server, $standby;
my $first = $ENV{SNOWFLAKE_SEED} // 1;
for my $seed ($first .. $first + ($ENV{SNOWFLAKE_SEEDS} // 3) - 1)
{
	srand $seed;
	local $ENV{PGBENCH_RANDOM_SEED} = $seed;
	start_over();
	my $stop = $server->load(4, $writer);
	$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
	take_snapshot($_) for map { @{$_} } @readers;
	convert_among(\@readers, (qr/_swap/, qr/_watch/, qr/_index/)[ $seed % 3 ]);
	is($stop->() =~ s/.*random seed.*\n//r, q{}, "seed $seed: no writer fails, and no update misses its row");
	$server->sql(q{SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts \gexec});

	for my $moment ('after the swap', 'after VACUUM FREEZE')
	{
		$server->sql('VACUUM (FREEZE, TRUNCATE false) converted') if $moment =~ /VACUUM/;
		$server->wait_for_catchup($standby, 'replay', $server->lsn('insert'));
		for my $n (0, 1)
		{
			my @expected = map { contents($_, 'control') } @{ $readers[$n] };
			is_deeply([ map { contents($_, 'converted') } @{ $readers[$n] } ],
				\@expected, "$moment, every snapshot on the " . qw(primary standby) [$n] . ' sees what it should');
			cmp_ok(scalar uniq(@expected), '>', 1, 'and they do not all see the same') if $moment =~ /swap/;
		}
		is(damage($server) . leftovers($server), q{}, 'amcheck is content');
	}
	$_->query_safe('ROLLBACK') for map { @{$_} } @readers;
	is($server->complaint('VACUUM FREEZE converted, own') . damage($server), q{}, 'and so it is once the snapshots are gone');
	is($server->sql('SELECT ' . digest('converted')), $server->sql('SELECT ' . digest('control')), 'a new snapshot sees the same rows');
}
$_->quit for map { @{$_} } @readers;

$standby->promote;
is(damage($standby), q{}, q{the standby's files are sound});

done_testing();
