# An ordinary role that may create objects in the extension's schema gets none of them called.
# Releases: 1.0
use strict;
use warnings;
use File::Find;
use Leases qw(leasing_from);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $source = q{};
find(sub { $source .= slurp_file($_) if /\.(sql|cpp|h)\z/ }, "$ENV{SOURCE_DIR}/src");
my %names = map { $_ => 1 } $source =~ /(\w+)\s*\(/g, $source =~ m{([-+*/<>=~!@#%^&|?]+)}g;

my $server = Server->create_released('main', '1.0');
$server->sql('CREATE ROLE stranger; CREATE ROLE leaser LOGIN');

# Every function and operator whose name is in our source, with the types that it has, and with
# those that a careless call could have: for all arguments, and for one at a time.
my $present = Server->create('present');
my $impostors = $present->sql(
	q{WITH careless(exact, other) AS (
	      VALUES ('bigint', 'integer'), ('integer', 'bigint'), ('integer', 'smallint'), ('smallint', 'integer'),
	             ('numeric', 'integer'), ('numeric', 'bigint'), ('double precision', 'integer'), ('oid', 'regclass'),
	             ('oid', 'regtype'), ('regclass', 'oid'), ('name', 'text'), ('text', 'name'), ('text', 'varchar'),
	             ('oid[]', 'regclass[]'), ('regclass[]', 'oid[]'), ('name[]', 'text[]'), ('text[]', 'name[]')
	  ), originals(kind, name, types, is_ours) AS (
	      SELECT 'function', proname, string_to_array(oidvectortypes(proargtypes), ', '), proname ^@ 'snowflake' FROM pg_proc
	      -- An internal function's impostor has its very name and types.
	      UNION SELECT 'operator', oprname, ARRAY[oprleft::regtype, oprright::regtype]::text[], oid > 16383
	      FROM pg_operator WHERE oprkind = 'b'
	  ), wanted AS (
	      SELECT * FROM originals WHERE name = ANY (string_to_array('} . join(q{ }, keys %names) . q{', ' '))
	  ), impostors AS (
	      SELECT kind, name, types FROM wanted WHERE NOT is_ours
	      UNION SELECT kind, name, array_replace(types, exact, other) FROM wanted, careless
	      WHERE exact = ANY (types) AND (is_ours OR kind = 'function')
	      UNION SELECT kind, name, types[:i - 1] || other || types[i + 1:]
	      FROM wanted, generate_subscripts(types, 1) i,
	           LATERAL (SELECT other FROM careless WHERE exact = types[i] UNION SELECT 'text') o
	      WHERE is_ours OR name ^@ 'pg_'
	      UNION SELECT kind, name, array_fill('text'::text, ARRAY[cardinality(types)]) FROM wanted
	      EXCEPT SELECT kind, name, types FROM wanted WHERE is_ours)
	  SELECT array_agg(ARRAY[kind, name, array_to_string(types, ', ')]) FROM impostors
	  WHERE NOT types && '{internal,cstring,"\"any\"",unknown}'});

# Some types exist only once the extension does, so this is run before and after.
my $plant = qq{SET ROLE stranger; SET client_min_messages = error; SET search_path = pg_catalog, public;} . q{
	DO $$
	DECLARE
	    impostor text[];
	    number integer := 0;
	    body text := $body$LANGUAGE plpgsql AS 'BEGIN PERFORM pg_catalog.nextval(''public.calls''::pg_catalog.regclass);
	                                                  RAISE ''an impostor was called''; END'$body$;
	BEGIN
	    FOREACH impostor SLICE 1 IN ARRAY $impostors$} . $impostors . q{$impostors$::text[] LOOP
	        number := number + 1;
	        BEGIN
	            EXECUTE format('CREATE FUNCTION public.%I(%s) RETURNS boolean %s',
	                           CASE impostor[1] WHEN 'operator' THEN 'operator_' || number ELSE impostor[2] END, impostor[3], body);
	            CONTINUE WHEN impostor[1] = 'function';
	            EXECUTE format('CREATE OPERATOR public.%s (FUNCTION = public.operator_%s, LEFTARG = %s)',
	                           impostor[2], number, replace(impostor[3], ', ', ', RIGHTARG = '));
	        EXCEPTION WHEN duplicate_function OR undefined_object OR invalid_schema_name OR invalid_function_definition
	                       OR feature_not_supported THEN
	        END;
	    END LOOP;
	END $$; RESET ROLE; RESET search_path;};

sub create_database
{
	my ($name, $sql) = @_;
	$server->sql("CREATE DATABASE $name");
	$server->sql(
		q{GRANT CREATE ON SCHEMA public TO stranger; CREATE SEQUENCE calls; GRANT ALL ON calls TO PUBLIC;
		  CREATE SCHEMA app;
		  CREATE TABLE app.a (id serial PRIMARY KEY, n int); CREATE TABLE app.b (LIKE app.a INCLUDING ALL);
		  CREATE TABLE app.c (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
		  CREATE TABLE app.child (a int REFERENCES app.a, b int REFERENCES app.b, c int REFERENCES app.c CHECK (c > 0));
		  CREATE INDEX ON app.child (c) WHERE c > 1; CREATE POLICY p ON app.child USING (c > 0 AND a > 0);
		  CREATE VIEW app.shown AS SELECT * FROM app.child WHERE c > 0;
		  INSERT INTO app.c DEFAULT VALUES; INSERT INTO app.child (c) VALUES (1);
		  CREATE TABLE app.events (id bigint) PARTITION BY RANGE (id);} . $sql, $name);
	return $name;
}

# Twins come first on the path. These calls of a careful user have exact types.
my $use = <<'END';
SET search_path = public, pg_catalog; SET client_min_messages = error;
SELECT HOME.snowflake_set_layout('longlife'::HOME.snowflake_layout);
SELECT * FROM HOME.snowflake_survey(NULL::text[], NULL::text[], NULL::bigint, true);
SELECT * FROM HOME.snowflake_convert('app.a'::regclass, 'id'::name, NULL::bigint, false);
SELECT * FROM HOME.snowflake_convert_all('{app.b.id}'::text[], NULL::text[], NULL::bigint, false);
SELECT statement FROM HOME.snowflake_convert_online('{app.c.id}'::text[], NULL::text[], NULL::bigint, false, 0::float8) LIMIT 3 \gexec
SELECT statement FROM HOME.snowflake_convert_online('{app.c.id}'::text[], NULL::text[], NULL::bigint, true, 0::float8) \gexec
SELECT statement FROM HOME.snowflake_convert_online('{app.c.id}'::text[], NULL::text[], NULL::bigint, false, 0::float8) \gexec
SELECT * FROM HOME.snowflake_maintain_partitions('app.events'::regclass, '1 day'::interval, 2, '1 day'::interval, false);
INSERT INTO app.events SELECT HOME.snowflake_id();
COPY app.a (n) FROM PROGRAM 'echo 1';
SELECT * FROM app.events, HOME.snowflake_decode(id) WHERE HOME.snowflake_between(id, '2020-01-01'::timestamptz, 'infinity'::timestamptz)
    AND HOME.snowflake_timestamp(id) OPERATOR(pg_catalog.>) '2020-01-01'::timestamptz;
SELECT * FROM HOME.snowflake_check(), snowflake_internal.node_report();
SELECT HOME.snowflake_set_old_keys(9::bigint), HOME.snowflake_old_keys(), HOME.snowflake_create_key('k'::text);
SELECT HOME.snowflake_encrypt_with(1::bigint, 'k'::text, ''::bytea), HOME.snowflake_advance_past(NULL::text[]);
SELECT HOME.snowflake_set_pool('POOL'::text, '1 min'::interval, NULL::timestamptz, false);
CALL HOME.snowflake_reserve(NULL::integer, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text);
SELECT * FROM HOME.snowflake_seal('3'::text, '{app.events.id}'::text[], NULL::name);
SELECT * FROM HOME.snowflake_checksum('3'::text, '{app.events.id}'::text[]), HOME.snowflake_check(), HOME.snowflake_shards();
SELECT statement FROM HOME.snowflake_remove_sealed('3'::text, '{app.events.id}'::text[], true) \gexec
SELECT * FROM HOME.snowflake_unseal('3'::text, '{app.events.id}'::text[]);
INSERT INTO HOME.snowflake_lease_holders VALUES (pg_catalog.gen_random_uuid(), 'restored', 1, 1, 1, 1);
SELECT * FROM HOME.snowflake_lease(pg_catalog.gen_random_uuid(), 'holder'::text, 1::bigint, '{[1,3)}'::int4multirange, false,
                                   1000::bigint, (EXTRACT(epoch FROM pg_catalog.now()) OPERATOR(pg_catalog.*) 1000.0)::bigint, 0::bigint);
SELECT HOME.snowflake_revoke_lease(1::bigint, false);
TABLE HOME.snowflake_leases; TABLE HOME.snowflake_stats; TABLE HOME.snowflake_refusals; TABLE HOME.snowflake_pool; TABLE HOME.snowflake_layouts;
END

# No two databases of a server can pool one shard.
my $pooled = 100;
sub use_in { my ($schema) = @_; $pooled++; return $use =~ s/HOME/$schema/gr =~ s/POOL/$pooled/r }

sub calls_no_impostor
{
	my ($database, $sql, $name) = @_;
	return subtest $name => sub {
		is($server->complaint($sql, $database), q{}, 'it works');
		is($server->sql('SELECT is_called FROM public.calls', $database), 'f', 'no impostor has run');
		is( $server->sql(
				q{SET search_path = pg_catalog;
				  SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
				  WHERE (refclassid, refobjid) IN (SELECT classid, objid FROM pg_shdepend WHERE refobjid = 'stranger'::regrole AND deptype = 'o')
				    AND (classid, objid) NOT IN (SELECT classid, objid FROM pg_shdepend WHERE refobjid = 'stranger'::regrole AND deptype = 'o')},
				$database),
			q{}, 'and none is bound to anything');
	};
}

create_database(planted => $plant);
cmp_ok($server->sql(q{SELECT count(*) FROM pg_proc WHERE proowner = 'stranger'::regrole}, 'planted'), '>', 1000, 'impostors are planted');
like($server->complaint('CREATE EXTENSION snowflake', 'planted'), qr/an impostor was called/, 'they catch 1.0');
$server->sql('ALTER SEQUENCE calls RESTART', 'planted');
create_database(updated => "CREATE EXTENSION snowflake; $plant");
$server->install_present_version;
calls_no_impostor(planted => 'CREATE EXTENSION snowflake', 'at install');
calls_no_impostor(planted => $plant . use_in('public'), 'in use');

calls_no_impostor(updated => 'ALTER EXTENSION snowflake UPDATE', 'at update');
calls_no_impostor(updated => use_in('public'), 'in use after it');

$server->sql(q{ALTER DATABASE updated SET search_path = public, pg_catalog});
$server->sql('GRANT EXECUTE ON FUNCTION snowflake_lease(uuid, text, bigint, int4multirange, boolean, bigint, bigint, bigint) TO leaser', 'updated');
my $holder = Server->create('holder', conf => [ map { s/dbname=postgres/dbname=updated/r } leasing_from($server) ]);
like($holder->next_id, qr/^\d+\z/, 'a worker gets its lease');
calls_no_impostor(updated => q{}, 'for a worker');

# A new schema of the old name also has impostors of our own functions, with their exact types.
create_database(renamed => q{CREATE EXTENSION snowflake; ALTER SCHEMA public RENAME TO moved;
	CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC; ALTER SEQUENCE moved.calls SET SCHEMA public;} . $plant . q{
	SET ROLE stranger; SET search_path = pg_catalog;
	SELECT format($$CREATE FUNCTION public.%I(%s) RETURNS bigint RETURN nextval('public.calls')$$, proname, oidvectortypes(proargtypes))
	FROM pg_proc WHERE pronamespace = 'moved'::regnamespace AND oidvectortypes(proargtypes) !~ 'internal|cstring' \gexec});
calls_no_impostor(renamed => use_in('moved'), 'after its schema is renamed');

# The portable edition's generators run as its owner, with no search path of their own.
my $portable = 'SET search_path = public, pg_catalog; ' . slurp_file("$ENV{SOURCE_DIR}/src/portable/snowflake.sql");
my $portable_use = <<'END';
SET search_path = public, pg_catalog; SET client_min_messages = error;
SELECT public.snowflake_set_layout('longlife'::public.snowflake_layout), public.snowflake_set_shard(1::bigint),
       public.snowflake_set_old_keys(9::bigint), public.snowflake_advance(99::bigint);
SELECT public.snowflake_set_pool('9-19'::text, '1 min'::interval, NULL::timestamptz, false);
CALL public.snowflake_reserve(NULL::integer, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text);
SELECT public.snowflake_id(), public.snowflake_nextval(2::bigint), public.snowflake_id('tick=2ms'::public.snowflake_layout),
       public.snowflake_id(2::bigint, 'longlife'::public.snowflake_layout), public.snowflake_nextval_batch(3000::bigint);
SELECT public.snowflake_decode(id), public.snowflake_decode(id, layout), public.snowflake_first_id(time, layout),
       public.snowflake_between(id, time, time), public.snowflake_compose(time, 1::bigint, 1::bigint),
       public.snowflake_from_base32(public.snowflake_to_base32(id)), public.snowflake_from_uuid(public.snowflake_to_uuid(id))
FROM public.snowflake_layouts, (VALUES (4096::bigint, '2026-01-01'::timestamptz)) given(id, time);
SELECT * FROM public.snowflake_check(); TABLE public.snowflake_pool;
END
create_database(portable => $plant);
$server->sql(q{ALTER DATABASE portable SET snowflake.shard_id = ''});
calls_no_impostor(portable => $portable, 'at the portable edition\'s install');
calls_no_impostor(portable => $plant . $portable_use . $portable . $portable_use, 'in its use and update');

# What the calls above may not reach. Any other body was bound at install. One that commits can have
# no path of its own, and is among those calls.
my $quoted = q{FROM pg_proc p JOIN pg_language l ON l.oid = prolang
	WHERE (proname ^@ 'snowflake' OR pronamespace = 'snowflake_internal'::regnamespace) AND lanname <> 'c' AND prosqlbody IS NULL};
my $looks_up = q{regexp_replace(prosrc, '--[^\n]*|:=|pg_catalog\.\w+|%[sIL]', '', 'g') ~ '\w\(|::|[-+*/<>=~%^|]'};
my $pinned = q{ARRAY['search_path=pg_catalog, pg_temp', 'search_path=pg_catalog, snowflake_internal, pg_temp']};
is( $present->sql(qq{SELECT proname $quoted AND NOT coalesce(proconfig, '{}') && $pinned AND prosrc !~ 'COMMIT;' AND $looks_up}),
	q{}, 'a body in quotes has its own search path, or needs none');
is($present->sql(qq{SELECT proname $quoted AND prosrc ~ 'public\\.'}), q{}, 'and none has the schema\'s name in it');

# Such a body is dumped with this version's column names, and one that changes would stop pg_upgrade.
is( $present->sql(
		q{SELECT oid::regprocedure::text FROM pg_proc WHERE oid >= 16384 AND prosqlbody::text ~ ':relid \d{1,4} '
		  UNION ALL SELECT ev_class::regclass::text FROM pg_rewrite WHERE ev_class >= 16384 AND ev_action::text ~ ':relid \d{1,4} '}),
	q{}, 'no body or view is bound to a system catalog');

done_testing();
