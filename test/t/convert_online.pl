# An online conversion loses nothing, wherever it is cancelled or the server is killed.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);
$server->sql(<<'SQL');
CREATE ROLE author;
GRANT CREATE ON SCHEMA public TO author;
CREATE FUNCTION pause() RETURNS event_trigger LANGUAGE plpgsql AS
	$$BEGIN IF tg_tag = current_setting('test.pause_after', true) THEN PERFORM pg_sleep(600); END IF; END$$;
CREATE EVENT TRIGGER pause ON ddl_command_end EXECUTE FUNCTION pause();
SET ROLE author;
CREATE SEQUENCE tags START 10000;
CREATE TABLE orders (id serial PRIMARY KEY, tag bigint UNIQUE);
CREATE TABLE lines (order_id integer NOT NULL REFERENCES orders ON UPDATE CASCADE, tag bigint PRIMARY KEY);
CREATE INDEX ON lines (order_id);
INSERT INTO orders (tag) SELECT generate_series(1, 3000);
INSERT INTO lines SELECT id, tag FROM orders;
CREATE TABLE ledger (tag bigint PRIMARY KEY, id bigint, line_of bigint);
INSERT INTO ledger SELECT tag, id, tag FROM orders;

CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
	IF current_setting('application_name') <> 'pgbench' THEN RAISE 'a trigger fired'; END IF; RETURN NEW; END$$;
CREATE TRIGGER each_row BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION watch();
CREATE TRIGGER each_statement AFTER UPDATE ON lines REFERENCING NEW TABLE AS changed EXECUTE FUNCTION watch();
ALTER TABLE orders ENABLE ALWAYS TRIGGER each_row;
ALTER TABLE lines ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY half ON lines USING (tag % 2 = 0);
SQL

# It changes keys and references, and adds and deletes rows. It leaves the last thousand alone.
my $writer = <<'SQL';
\set a random(1, 2000)
\set b random(1, 2000)
BEGIN;
UPDATE orders SET id = -id WHERE tag = :a;
UPDATE ledger SET id = -id WHERE tag = :a;
UPDATE lines SET order_id = (SELECT id FROM orders WHERE tag = :a) WHERE tag = :b;
UPDATE ledger SET line_of = :a WHERE tag = :b AND line_of IS NOT NULL;
DELETE FROM lines WHERE tag = :a AND tag % 10 = 0;
UPDATE ledger SET line_of = NULL WHERE tag = :a AND tag % 10 = 0;
WITH o AS (INSERT INTO orders (tag) VALUES (nextval('tags')) RETURNING id, tag),
     l AS (INSERT INTO lines (order_id, tag) TABLE o)
INSERT INTO ledger SELECT tag, id, tag FROM o;
COMMIT;
\sleep 10 ms
SQL
my $wrong_rows = q{
	SELECT count(*) FROM orders o FULL JOIN ledger USING (tag)
	FULL JOIN (SELECT l.tag, p.tag FROM lines l LEFT JOIN orders p ON p.id = l.order_id) l(tag, line_of) USING (tag)
	WHERE (o.id, l.line_of) IS DISTINCT FROM (ledger.id, ledger.line_of)};
my $shape = q{
	SELECT string_agg(name, ' ' ORDER BY name COLLATE "C") FROM (
		SELECT attname || ':' || atttypid::regtype FROM pg_attribute
		WHERE attrelid IN ('orders'::regclass, 'lines'::regclass) AND attnum > 0 AND NOT attisdropped
		UNION ALL SELECT concat(conname, convalidated, obj_description(oid, 'pg_constraint')) FROM pg_constraint
		WHERE connamespace = 'public'::regnamespace
		UNION ALL SELECT concat(indexrelid::regclass, indisvalid) FROM pg_index
		WHERE indrelid IN ('orders'::regclass, 'lines'::regclass)
		UNION ALL SELECT tgname FROM pg_trigger WHERE NOT tgisinternal) n(name)};
my $narrow = $server->sql($shape);
my $wide = $narrow =~ s/:integer/:bigint/gr;
my $ask = q{SET ROLE author; SELECT statement FROM snowflake_convert_online('{orders.id}'};

# The phase, its statement, and what holds it halfway: a command to pause after, or another transaction.
my @phases = (
	[ 'adding a shadow', qr/orders ADD COLUMN/, 'CREATE TRIGGER' ],
	[ 'the back-fill', qr/_fill.*orders/, undef, 'BEGIN; SELECT FROM orders WHERE tag = 2900 FOR SHARE' ],
	[ 'the proof', qr/orders VALIDATE/, 'ALTER TABLE' ],
	[ 'an index build', qr/^CREATE UNIQUE INDEX/, undef, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT' ],
	[ 'the swap', qr/_swap/, 'ALTER INDEX' ],
	[ 'validating', qr/_finish.*1\)/, 'ALTER TABLE' ],
	[ 'finishing', qr/_finish.*2\)/, 'COMMENT' ]);
my $is_swapped = 0;
for my $phase (@phases)
{
	my ($name, $pattern, $command, $obstruction) = @{$phase};
	for my $mishap (qw(cancelled killed))
	{
		my $stop_writer = $server->load(1, $writer);
		my @steps = split /\n/, $server->sql("$ask)");
		my ($at) = grep { $steps[$_] =~ $pattern } 0 .. $#steps or BAIL_OUT("no step for $name");
		$server->sql(join ";\n", 'SET ROLE author', @steps[ 0 .. $at - 1 ]);

		my $other = $obstruction && $server->session;
		$other->query_safe($obstruction) if $other;
		local $ENV{PGOPTIONS} = '-c role=author -c test.pause_after=' . ($command // q{}) =~ s/ /\\ /r;
		my $finish = do { local $ENV{PGAPPNAME} = 'conversion'; $server->launch($steps[$at]) };
		delete $ENV{PGOPTIONS};
		my $held = q{FROM pg_stat_activity WHERE application_name = 'conversion' AND }
		  . ($name eq 'an index build' ? q{wait_event = 'virtualxid'}
			: $other                   ? q{wait_event = 'PgSleep'}
			:                            q{wait_event = 'PgSleep' AND backend_xid IS NOT NULL});
		$server->wait_for("SELECT true $held");
		if ($mishap eq 'killed') { $server->crash; $server->start }
		else { $server->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'conversion'}) }
		like(($finish->())[1], qr/57014|connection/, "$name is $mishap");
		eval { $other->quit; 1 } or note 'the session was gone' if $other;
		my $complaints = $stop_writer->();
		is($complaints, q{}, 'the writer saw no error') if $mishap eq 'cancelled';

		# The copy is undone, and the next round resumes the original.
		$server->sql('DROP DATABASE IF EXISTS copy; CREATE DATABASE copy TEMPLATE postgres', 'template1');
		is($server->sql("$ask, undo => true) \\gexec\nRESET ROLE; SELECT ($wrong_rows), ($shape)", 'copy') =~ s/^\s+//r,
			'0|' . ($is_swapped ? $wide : $narrow), 'undoing leaves every row right, and nothing of ours');
	}
	$is_swapped ||= $name eq 'the swap';
}

my $stop_writer = $server->load(1, $writer);
$server->sql("$ask) \\gexec");
$server->wait_for('SELECT max(id) > 2 ^ 32 FROM orders');
is($stop_writer->(), q{}, 'the writer goes on with new IDs');
is($server->sql("SELECT ($wrong_rows), ($shape)"), "0|$wide", 'resuming leaves every row right, and nothing of ours');
is($server->sql("$ask)"), q{}, 'nothing is left to do');

done_testing();
