# What others change in the catalog during a conversion stays changed, and neither side fails.
use strict;
use warnings;
use Online qw(online steps_of run_before start_step leftovers);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);

# A session waits for an advisory lock at the point that test.at names. It polls, to escape lock_timeout.
$server->sql(<<'SQL');
CREATE ROLE reader;
CREATE FUNCTION hold(point text) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
	WHILE current_setting('test.at', true) = point AND NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.01); END LOOP;
	RETURN true;
END$$;
CREATE FUNCTION at_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN PERFORM public.hold(replace(tg_tag, ' ', '_')); END$$;
CREATE EVENT TRIGGER at_ddl ON ddl_command_start EXECUTE FUNCTION at_ddl();
CREATE FUNCTION unrelated() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
SQL
my $keys = q{'{orders.id}'};
my $in_place = "SELECT snowflake_convert_all($keys)";
my $type = 'SELECT pg_typeof(min(id)) FROM orders';

# Returns the statement that changes the tables.
sub start_over
{
	my ($way) = @_;
	$server->sql(
		q{DROP TABLE IF EXISTS orders CASCADE;
		  CREATE TABLE orders (id serial PRIMARY KEY CHECK (CASE id WHEN 2 THEN hold('round') END), n integer);
		  INSERT INTO orders DEFAULT VALUES;
		  CREATE VIEW report AS TABLE orders; GRANT SELECT, UPDATE (n) ON report TO reader;
		  CREATE STATISTICS pair ON id, n FROM orders});
	return $way eq 'online' ? (run_before($server, qr/_swap/, steps_of($server, $keys)))[0] : $in_place;
}

# Returns once the statement waits there, with a function that lets it go on and gives its complaints.
sub held
{
	my ($statement, $point) = @_;
	my $holder = $server->session;
	$holder->query_safe('SELECT pg_advisory_lock(1)');
	my $finish = start_step($server, $statement, 'held', "test.at=$point");
	$server->wait_for(q{SELECT true FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND backend_xid IS NOT NULL});
	return sub { $holder->quit; return ($finish->())[1] };
}

my %changes = (
	'REVOKE SELECT ON report FROM reader' => q{NOT has_table_privilege('reader', 'report', 'SELECT')},
	'REVOKE UPDATE (n) ON report FROM reader' => q{NOT has_column_privilege('reader', 'report', 'n', 'UPDATE')},
	'ALTER STATISTICS pair SET STATISTICS 7' => q{(SELECT stxstattarget = 7 FROM pg_statistic_ext)},
	q{COMMENT ON STATISTICS pair IS 'new'} => q{(SELECT obj_description(oid, 'pg_statistic_ext') = 'new' FROM pg_statistic_ext)},
	q{COMMENT ON INDEX orders_pkey IS 'new'} => q{obj_description('orders_pkey'::regclass) = 'new'});
my @changes = sort keys %changes;

# The swap has made its first plan when a round meets this row. Returns the swap's complaints.
sub after_first_plan
{
	my ($sql) = @_;
	my $swap = start_over('online');
	$server->sql('INSERT INTO orders DEFAULT VALUES');
	my $go_on = held($swap, 'round');
	$server->sql($sql);
	return $go_on->();
}
is(after_first_plan(join ';', @changes), q{}, 'the swap goes on after changes to what it has planned');
is($server->sql("SELECT $changes{$_}"), 't', "$_ stands") for @changes;
is(after_first_plan('CREATE VIEW latecomer AS TABLE report') . $server->sql('SELECT pg_typeof(min(id)) FROM latecomer'),
	'bigint', 'a new view is carried over');

sub refresh_all
{
	return $server->complaint(
		q{\set ON_ERROR_STOP off} . "\n" . q{SELECT format('REFRESH MATERIALIZED VIEW %I.%I', schemaname, matviewname) || how
		  FROM pg_matviews, unnest(ARRAY['', ' WITH NO DATA']) how \gexec});
}
my $swap = start_over('online');
$server->sql('CREATE MATERIALIZED VIEW snowflake_own AS SELECT 1');
is(join(q{ }, refresh_all() =~ /ERROR:  (\w+: cannot refresh|\w+)/g), join(q{ }, ('42809: cannot refresh') x 8),
	'a script that refreshes all of pg_matviews gets a clear error for each hidden one');
is($server->complaint($swap) . leftovers($server), q{}, 'and does the conversion no harm');

for my $way ('in place', 'online')
{
	my $go_on = held(start_over($way), 'DROP_STATISTICS');
	like($server->complaint("SET lock_timeout = 10; $_"), qr/55P03/, "$way: after the plan is made, $_ has to wait") for @changes;
	is($go_on->(), q{}, "$way: the conversion goes on");

	my $statement = start_over($way);
	my $other = $server->session;
	$other->query_safe(q{BEGIN; CREATE OR REPLACE FUNCTION unrelated() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN 2; END'});
	like($server->complaint("SET statement_timeout = '10s'; $statement") . $server->sql($type),
		qr/\A(?!.*ERROR).*WARNING: [^\n]*"unrelated" is being changed.*bigint\z/s, "$way: it passes a function that is being replaced");
	is($other->query_safe('COMMIT; SELECT unrelated()'), 2, "$way: and that commits");
	$other->quit;
}

start_over('in place');
my $migration = $server->session;
$migration->query_safe("BEGIN; $in_place");
my $finish = $server->launch(q{CREATE OR REPLACE FUNCTION unrelated() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN 3; END'});
$server->wait_for('SELECT true FROM pg_locks WHERE NOT granted');
$migration->query_safe('COMMIT');
$migration->quit;
is(($finish->())[1] . $server->sql('SELECT unrelated()'), 3, 'a function that is replaced while the conversion is uncommitted waits, and succeeds');

done_testing();
