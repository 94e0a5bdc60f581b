# What the tests of the online conversion share.
package Online;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT_OK = qw(online steps_of run_before start_step pausing digest damage leftovers);

# The query that gives the statements. Its arguments follow.
sub online
{
	my ($arguments) = @_;
	return "SELECT statement FROM snowflake_convert_online($arguments)";
}

sub steps_of
{
	my ($server, $arguments, $database) = @_;
	return split /\n/, $server->sql('SET client_min_messages = error; ' . online($arguments), $database);
}

# Runs the steps up to the first that matches, and returns that one and the rest.
sub run_before
{
	my ($server, $pattern, @steps) = @_;
	my @done;
	push @done, shift @steps while $steps[0] !~ $pattern;
	$server->sql(join ";\n", 'SET client_min_messages = error', @done);
	return @steps;
}

# As Server's launch, under that application name and with those settings.
sub start_step
{
	my ($server, $step, $name, @settings) = @_;
	local $ENV{PGAPPNAME} = $name;
	local $ENV{PGOPTIONS} = join q{ }, $ENV{PGOPTIONS} // (), map { "-c $_" } @settings;
	return $server->launch($step);
}

# With test.pause = row, a session stops wherever an index or a check calls gate() on an old key. With ddl, it stops
# after its first DDL.
sub pausing
{
	return <<'SQL';
CREATE FUNCTION public.gate(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS
	$$BEGIN IF current_setting('test.pause', true) = 'row' AND $1 < 1e6 THEN PERFORM pg_sleep(600); END IF; RETURN $1; END$$;
CREATE FUNCTION public.pause() RETURNS event_trigger LANGUAGE plpgsql AS
	$$BEGIN IF current_setting('test.pause', true) = 'ddl' THEN PERFORM pg_sleep(600); END IF; END$$;
CREATE EVENT TRIGGER pause ON ddl_command_end EXECUTE FUNCTION public.pause();
SQL
}

# An expression for every value of every row of the tables, whatever their order.
sub digest
{
	my (@tables) = @_;
	return join q{ || ' ' || },
	  map { "(SELECT count(*) || ':' || coalesce(sum(hashtextextended(t::text, 0)), 0) FROM $_ t)" } @tables;
}

# What amcheck finds in the users' heaps, TOAST tables and B-trees. It should be nothing.
sub damage
{
	my ($server, $database) = @_;
	my (undef, $found, $complaints) = $server->psql($database // 'postgres', <<'SQL');
RESET ROLE;
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS amcheck;
SELECT c.oid::regclass, v.msg FROM pg_class c, verify_heapam(c.oid, check_toast => true) v
WHERE c.oid >= 16384 AND c.relkind IN ('r', 't') AND (c.relpersistence = 'p' OR NOT pg_is_in_recovery());
SELECT oid::regclass FROM pg_class WHERE CASE
	WHEN oid >= 16384 AND relkind = 'i' AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
	THEN bt_index_parent_check(oid, true) IS NULL END;
SQL
	return $found . $complaints;
}

# What a conversion has left in the catalog. It should be nothing.
sub leftovers
{
	my ($server, $database) = @_;
	return $server->sql(<<'SQL', $database);
SELECT relname FROM pg_class WHERE relrewrite <> 0 OR oid >= 16384 AND relnamespace = 'pg_catalog'::regnamespace
UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ~ 'snowflake_'
UNION ALL SELECT t.relname FROM pg_class t LEFT JOIN pg_class c ON c.reltoastrelid = t.oid
          LEFT JOIN pg_depend d ON (d.classid, d.objid, d.refobjid) = (t.tableoid, t.oid, c.oid)
          WHERE t.relkind = 't' AND t.oid >= 16384 AND (t.relname <> 'pg_toast_' || c.oid OR d.objid IS NULL)
SQL
}

1;
