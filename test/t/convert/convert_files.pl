# The files that a swap puts in place survive a crash, and a full disk loses nothing.
# Needs: util-linux:prlimit
use strict;
use warnings;
use Online qw(online steps_of run_before digest damage leftovers);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Server;
use Test::More;

my $server = Server->create('main',
	conf => [ 'wal_level = minimal', 'max_wal_senders = 0', 'autovacuum = off', 'client_min_messages = error', 'allow_in_place_tablespaces = on' ]);
my $keys = q{'{parent.id}'};
$server->sql(<<'SQL');
CREATE TABLESPACE elsewhere LOCATION '';
CREATE TABLE parent (id smallserial PRIMARY KEY USING INDEX TABLESPACE elsewhere, body text, during int4range,
	EXCLUDE USING gist (during WITH &&)) WITH (toast.autovacuum_enabled = off);
ALTER TABLE parent ALTER body SET STORAGE EXTERNAL;
CREATE TABLE heir () INHERITS (parent) TABLESPACE elsewhere;
CREATE UNLOGGED TABLE fleeting (parent_id integer REFERENCES parent); CREATE INDEX ON fleeting USING brin (parent_id);
CREATE TABLE wide (parent_id bigint REFERENCES parent, body text); CREATE INDEX ON wide USING gin (to_tsvector('simple', body));
INSERT INTO parent (body, during) SELECT repeat('x ', g % 20 / 19 * 3000), int4range(g, g + 1) FROM generate_series(1, 500) g;
INSERT INTO heir TABLE parent; INSERT INTO fleeting SELECT id FROM ONLY parent; INSERT INTO wide SELECT id, body FROM ONLY parent;
CREATE TABLE audit (n integer);
CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO public.wide VALUES (NULL, 'late'); RETURN NULL; END$$;
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON audit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION at_commit();
CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO public.audit DEFAULT VALUES; END$$;
CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('ALTER SEQUENCE') EXECUTE FUNCTION audit();
SQL
my $rows = 'SELECT ' . digest('ONLY parent', 'heir', '(SELECT * FROM wide WHERE parent_id IS NOT NULL)');
my $traits = q{SELECT string_agg(concat(c.relname, c.reltablespace, c.relpersistence, t.reloptions), ' ' ORDER BY c.relname)
	FROM pg_class c LEFT JOIN pg_class t ON t.oid = c.reltoastrelid WHERE c.relnamespace = 'public'::regnamespace};
my $before = $server->sql($traits);
my ($swap) = run_before($server, qr/_swap/, steps_of($server, $keys));
$server->sql(q{UPDATE parent SET body = body || 'y' WHERE id % 2 = 0;
	BEGIN; SELECT FROM wide FOR SHARE; SAVEPOINT multixact; SELECT FROM wide FOR UPDATE; COMMIT; VACUUM FREEZE parent; CHECKPOINT});
my $horizons = $server->sql(q{SELECT relfrozenxid, relminmxid FROM pg_class WHERE relname = 'snowflake_copy_' || 'parent'::regclass::oid});
my $expected = $server->sql($rows);
my $file = $server->sql(q{SELECT pg_relation_filenode('wide')});

# The commit flushes the rollback's record. Without that, recovery can fail on the unlogged table's new file.
$server->sql("$swap; BEGIN; TRUNCATE parent, wide, fleeting; ROLLBACK; COMMENT ON TABLE audit IS 'flushed'");
is($server->sql('SELECT count(*) FROM fleeting'), 500, 'an unlogged table is converted');
$server->crash;
$server->start;
is($server->sql($rows), $expected, 'under wal_level = minimal, a crash after the swap loses nothing');
is($server->sql(q{SELECT count(*) FROM wide WHERE body = 'late'}), 1, 'not even what a trigger wrote in its transaction');
is(damage($server) . leftovers($server), q{}, 'and it damages nothing');
is($server->sql(q{SELECT relfrozenxid, relminmxid FROM pg_class WHERE relname = 'parent'}), $horizons, q{a file's horizons go with it});
is($server->sql($traits), $before, q{tablespaces, persistence and TOAST's options stay});
is($server->sql(q{SELECT pg_relation_filenode('wide')}), $file, 'a table with nothing to widen keeps its file');
is($server->sql(q{SET enable_seqscan = off; SELECT count(*) FROM wide WHERE to_tsvector('simple', body) @@ 'x'}), 25, 'and its index');
like($server->complaint('INSERT INTO parent (during) VALUES (int4range(5, 6))'), qr/23P01/, 'an exclusion constraint holds');
is($server->complaint('VACUUM FREEZE') . damage($server) . $server->sql($rows), $expected, 'VACUUM FREEZE finds all in order');

# Runs the SQL in a process whose files cannot grow beyond a WAL segment's size, and returns its complaint.
sub on_full_disk
{
	my ($sql) = @_;
	$server->sql('VACUUM large; CHECKPOINT');
	my $session = $server->session;
	system_or_bail('prlimit', '--pid', $session->query_safe('SELECT pg_backend_pid()'), '--fsize=' . 2**24);
	$session->query($sql);
	my $complaint = $session->{stderr};
	$session->quit;
	return $complaint;
}

$server->sql(
	q{CREATE TABLE large (id serial PRIMARY KEY, filler text) WITH (fillfactor = 10);
	  INSERT INTO large (filler) SELECT repeat('x', 500) FROM generate_series(1, 2200);
	  CREATE UNLOGGED TABLE busy (id integer)});
$rows = 'SELECT ' . digest(qw(large busy));
$keys = q{'{large.id}', also => '{busy.id}'};
my ($copy) = run_before($server, qr/_copy/, steps_of($server, $keys));
like(on_full_disk($copy), qr/could not extend file/, 'the copy stops when its file cannot grow');
$expected = $server->sql(
	"UPDATE large SET filler = 'y' WHERE id % 9 = 0; INSERT INTO busy SELECT generate_series(1, 1000);
	 BEGIN; INSERT INTO busy SELECT generate_series(1, 470000); ROLLBACK; VACUUM busy; $rows");
like(on_full_disk('DELETE FROM busy'), qr/could not extend file/, 'a write that cannot be logged fails');
$server->sql(q{CALL snowflake_internal.online_copy('busy', 0); CALL snowflake_internal.online_index('busy')});
cmp_ok($server->sql(q{SELECT pg_relation_size('snowflake_log_' || 'busy'::regclass::oid)}), '==', 0, 'a large log is truncated');
$server->sql(online($keys) . ' \gexec');
is($server->sql($rows) . damage($server) . leftovers($server), $expected, 'with room again it resumes, and has lost nothing');

done_testing();
