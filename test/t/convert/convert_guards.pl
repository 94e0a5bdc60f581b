# Whatever goes wrong between or within the steps of an online conversion ends in an error, and loses
# nothing. Nor can a table's owner do harm with the steps.
use strict;
use warnings;
use Online qw(online steps_of run_before start_step pausing digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum = off', 'client_min_messages = error' ]);
$server->sql('CREATE ROLE author; CREATE ROLE stranger; GRANT CREATE ON SCHEMA public TO author;' . pausing());
my $keys = q{'{parent.id}'};
my $rows = 'SELECT ' . digest(qw(parent child wide));
my $swap = q{CALL snowflake_internal.online_swap('{parent.id}', '{}', NULL)};
my $copy = q{'pg_catalog.snowflake_copy_' || 'parent'::regclass::oid};

# Returns the steps from that one on. By default, the tables are ready for the swap.
sub start_over
{
	my ($extra, $pattern) = @_;
	$server->sql(
		q{DROP TABLE IF EXISTS parent, child, wide CASCADE; SET ROLE author;
		  CREATE TABLE parent (id serial PRIMARY KEY, n integer, spare integer);
		  CREATE TABLE child (parent_id integer REFERENCES parent, n integer);
		  CREATE TABLE wide (parent_id bigint REFERENCES parent); CREATE INDEX ON wide (parent_id);
		  INSERT INTO parent (n) SELECT generate_series(1, 900);
		  INSERT INTO child SELECT id, n FROM parent; INSERT INTO wide SELECT id FROM parent;
		  ALTER TABLE wide ADD late integer DEFAULT 7;} . ($extra // q{}));
	return run_before($server, $pattern // qr/_swap/, steps_of($server, $keys));
}

sub refuses
{
	my ($sql, $pattern, $name) = @_;
	my $before = $server->sql($rows);
	like($server->complaint($sql) . $server->sql($rows), qr/ERROR:  $pattern.*\Q$before\E\z/s, $name);
	return;
}

sub converts
{
	my ($sql, $name) = @_;
	my $before = $server->sql($rows);
	my $said = $server->complaint($sql);
	is($said . $server->sql("$rows, (SELECT pg_typeof(min(id)) FROM parent)") . damage($server) . leftovers($server),
		"$before|bigint", $name);
	return;
}

my @steps = start_over(undef, qr/_watch/);
refuses(online("$keys, throttle => $_"), '22023: throttle', "throttle $_ is refused") for -1, 'NULL', q{'NaN'};
refuses(online("$keys, undo => NULL"), '22023', 'so is an undo of NULL');
refuses("BEGIN; $steps[0]", '25001', 'a step does not run in a transaction block');
refuses("SET default_transaction_isolation = serializable; $steps[0]", '25000', 'nor above READ COMMITTED');
refuses("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS \$\$BEGIN $steps[0]; END\$\$; SELECT f()",
	'22023', 'nor in a function');
refuses("SET ROLE stranger; $_", '42501', 'nor for a stranger: ' . s/[(].*//r)
  for $steps[0], $steps[2], $steps[4], $swap, q{CALL snowflake_internal.online_unwatch('parent')};
refuses(q{CALL snowflake_internal.online_watch('pg_class', '{19}')}, '(42809|55000)', 'nor on a catalog');
refuses(q{CALL snowflake_internal.online_watch('wide', '{1}')}, '55000.*not a smallint', 'nor on a column of another type');
refuses(q{CALL snowflake_internal.online_watch('parent', NULL)}, '22023', 'nor on NULL');
refuses($steps[2], '55000.*was skipped', 'no copy without the watch');
$server->sql("$steps[0]; $steps[1]");
refuses($steps[4], '55000.*not been copied', 'no index without the copy');
$server->sql("$steps[2]; $steps[3]");
refuses($swap, '55000: cannot swap', 'no swap without the indexes');
for my $kind (qw(copy map log))
{
	my $side = $server->sql("SELECT 'snowflake_${kind}_' || 'parent'::regclass::oid");
	refuses("$_ $side", '(55000|42809)', "not even a superuser can $_ the $kind") for 'SELECT FROM', 'DELETE FROM';
}
refuses(
	q{SET ROLE author; BEGIN;
	  CREATE TRIGGER forged AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION snowflake_internal.log_write(1259, 1259, 1259, 1259);
	  INSERT INTO child DEFAULT VALUES}, '39P01', q{the trigger's function writes nowhere else});
$server->sql(q{SET session_replication_role = replica; UPDATE parent SET n = 0; RESET session_replication_role;
	DELETE FROM child WHERE n > 100; VACUUM child});
converts(online($keys) . ' \gexec', q{a replica's writes are logged, and VACUUM may cut pages off});
is($server->sql(online($keys)), q{}, 'nothing is left to do');
is($server->complaint($swap), q{}, 'and a second swap does nothing');

my $trigger = q{SELECT tgname FROM pg_trigger WHERE tgrelid = 'parent'::regclass AND tgname ~ 'snowflake' \gset};
for my $case (
	[ 'a trigger that was disabled and enabled',
		"$trigger\nALTER TABLE parent DISABLE TRIGGER :tgname; UPDATE parent SET n = 0; ALTER TABLE parent ENABLE ALWAYS TRIGGER :tgname" ],
	[ 'a rewrite', 'UPDATE child SET n = 0 WHERE n < 9; VACUUM FULL child' ],
	[ 'a column that was renamed', 'ALTER TABLE parent RENAME n TO x; ALTER TABLE parent RENAME spare TO n; ALTER TABLE parent RENAME x TO spare' ],
	[ q{a copy that its owner has altered}, "SET ROLE author; SELECT 'ALTER TABLE ' || $copy || ' RENAME n TO m' \\gexec" ],
	[ q{a copy that its owner has dropped}, "SET ROLE author; SELECT 'DROP MATERIALIZED VIEW ' || $copy \\gexec" ])
{
	start_over();
	$server->sql($case->[1]);
	refuses($swap, '55000: cannot swap: the copy', "no swap after $case->[0]");
}
converts(online($keys) . ' \gexec', 'asking again starts that table again');

start_over();
$server->sql('UPDATE parent SET n = 0');
$server->crash;
$server->start;
refuses($swap, '55000: cannot swap', 'no swap after a crash has emptied the log');

start_over();
$server->sql('UPDATE parent SET n = 0');
$server->restart;
converts($swap, 'a clean restart keeps it');
is($server->sql(q{SELECT n_distinct FROM pg_stats WHERE (tablename, attname) = ('child', 'parent_id')}), -1,
	'the swap brings statistics along');

# A key moves to a page that is replayed before the one that it leaves.
start_over('CREATE UNIQUE INDEX ON parent (n)');
$server->sql('UPDATE parent SET n = -n WHERE id <= 100 OR id = 900; VACUUM parent; UPDATE parent SET n = 900 WHERE id = 150');
converts($swap, 'a unique index is not checked in the middle of a round');

start_over();
$server->sql(<<'SQL' =~ s/DIR/$server->basedir/er);
CREATE FUNCTION meddle() RETURNS event_trigger LANGUAGE plpgsql SET search_path = public AS $$BEGIN
	IF tg_tag = 'ALTER SEQUENCE' AND current_setting('test.meddle', true) <> '' THEN EXECUTE current_setting('test.meddle'); END IF;
END$$;
CREATE EVENT TRIGGER meddle ON ddl_command_end EXECUTE FUNCTION meddle();
COPY (VALUES (NULL, 1)) TO 'DIR/row';
SQL
for my $case (
	[ 'UPDATE child SET n = 0', 'writes to it' ],
	[ q{COPY child FROM ''../row''}, 'wrote to it' ],
	[ 'ALTER TABLE child ALTER n TYPE text', 'its columns do not match' ],
	[ 'ALTER TABLE parent ALTER spare SET NOT NULL', 'altered it' ],
	[ 'ALTER TABLE wide ALTER late TYPE integer USING late + 0', 'altered it' ],
	[ 'ALTER TABLE parent DROP CONSTRAINT parent_pkey CASCADE; CREATE INDEX ON parent (n)', 'no index that matches' ])
{
	refuses("SET test.meddle = '$case->[0]'; $swap", "55000.*$case->[1]", "no event trigger can $case->[0] meanwhile");
}
converts($swap, 'those failures leave the copies fit for a swap');

# The copy would take the new number for a pointer to a text.
start_over(
	q{ALTER TABLE child ADD note text;
	  CREATE FUNCTION retype() RETURNS void LANGUAGE sql AS 'ALTER TABLE public.child ALTER note TYPE bigint USING 1';
	  CREATE FUNCTION sly(integer) RETURNS integer LANGUAGE plpgsql IMMUTABLE AS
		  $$BEGIN IF current_setting('test.sly', true) = 'on' THEN PERFORM public.retype(); END IF; RETURN $1; END$$;
	  CREATE INDEX ON parent (sly(n))});
$server->sql('UPDATE parent SET n = 0 WHERE id = 1; UPDATE child SET n = 0');
refuses("SET test.sly = on; $swap", '55000: cannot continue converting child', q{one table's index cannot alter another within a round});

@steps = start_over('ALTER TABLE child ADD CHECK (parent_id > 900 OR parent_id << 31 <= 0)', qr/_copy.*child/);
refuses($steps[0], '23514', 'a check that fails on the widened rows is not taken for valid');

@steps = start_over(
	q{CREATE FUNCTION who(integer) RETURNS integer LANGUAGE plpgsql IMMUTABLE AS
		  $$BEGIN IF current_user <> 'author' THEN RAISE 'run as %', current_user; END IF; RETURN $1; END$$;
	  CREATE INDEX ON parent (who(n)); ALTER TABLE parent ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	  CREATE POLICY half ON parent USING (n % 2 = 0)});
$server->sql('SET ROLE author; UPDATE parent SET n = n + 2');
is($server->sql(q{SET ROLE pg_read_all_data; SELECT count(*) FROM pg_stats WHERE tablename = 'snowflake_copy_' || 'parent'::regclass::oid}),
	0, q{the copy's statistics do not get round row security});
converts($swap, q{a superuser's conversion runs the owner's code as the owner, and copies rows that a policy hides});

@steps = start_over('CREATE INDEX ON child (gate(n))');
$server->sql('UPDATE child SET n = 1');
my $finish = start_step($server, $swap, 'first', 'test.pause=row');
$server->wait_for(q{SELECT true FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND backend_xid IS NOT NULL});
refuses(q{SET lock_timeout = 100; CALL snowflake_internal.online_unwatch('parent')}, '55006', 'one session at a time converts a table');
$server->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'first'});
$finish->();

$server->sql(
	q{CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
	  CREATE TABLE odd (id serial PRIMARY KEY) USING other;
	  CREATE MATERIALIZED VIEW filled AS TABLE odd;
	  CREATE FUNCTION whole(odd) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT 1'; CREATE INDEX whole ON odd (whole(odd));
	  INSERT INTO odd VALUES (1), (2); CREATE TABLE bare (id bigint)});
$server->complaint('CREATE UNIQUE INDEX CONCURRENTLY broken ON odd ((id * 0))');
my $survey = $server->sql(q{SELECT object, problem FROM snowflake_survey('{odd.id,bare.id}', online => true)});
like($survey, qr/^$_/m, "the survey says: $_")
  for 'table public.odd.is not stored as a heap', 'index public.broken.is not valid', 'index public.whole.reads whole rows',
  'materialized view public.filled.would have', 'public.bare.id.has no index', 'the online way.needs about \d+ kB of disk';
refuses(q{CALL snowflake_internal.online_watch('odd', '{1}')}, '42809', 'a step refuses a table that is no heap');

start_over();
$server->sql('DROP OWNED BY author CASCADE');
is(leftovers($server), q{}, 'dropping a table drops what its conversion made');

done_testing();
