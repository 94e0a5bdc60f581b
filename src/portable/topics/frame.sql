-- snowflake @version@, the portable edition: unique, time-ordered 64-bit IDs on PostgreSQL 14 or later.
--
--     psql "$DATABASE_URL" -1 -f snowflake.sql
--     SELECT snowflake_set_shard(5);
--     CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id());
--
-- The file is one statement, so it happens whole or not at all, whatever runs it. It takes CREATE
-- on the database. The functions go into the current schema, and what is internal into the schema
-- snowflake_portable. To update, run a newer file as the same role. The manual is docs/portable.md.
--
-- PostgreSQL Licence. Built by src/portable/build.pl from src/portable/topics: make changes there.
DO $snowflake$
DECLARE
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home pg_catalog.name := pg_catalog.current_schema();
    owner pg_catalog.name;
    is_update boolean;
    has_home boolean;
    has_domain boolean;
    granted pg_catalog.oid[] := '{}';
    script pg_catalog.text;
BEGIN
    -- Other roles may create objects in the current schema, so it is never on the path.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, snowflake_portable, pg_temp', true);

    IF current_setting('server_version_num')::integer < 140000 THEN
        RAISE feature_not_supported USING MESSAGE = 'snowflake needs PostgreSQL 14 or later',
            HINT = format('This server is %s.', current_setting('server_version'));
    END IF;
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake')
       AND NOT EXISTS (SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
                       WHERE nspname = 'snowflake_leaving' AND rolsuper) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database has the extension snowflake',
            HINT = 'It needs nothing more. To change editions, run src/portable/to_portable.sql.';
    END IF;
    SELECT pg_get_userbyid(nspowner) INTO owner FROM pg_namespace WHERE nspname = 'snowflake_portable';
    IF owner <> current_user THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('schema snowflake_portable belongs to role %I', owner),
            HINT = 'Run the file as that role.';
    END IF;

    is_update := to_regprocedure('snowflake_portable.edition_version()') IS NOT NULL;
    IF is_update THEN
        IF string_to_array(edition_version(), '.')::integer[]
           > string_to_array('@version@', '.')::integer[] THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('this file is version @version@, and the database has %s', edition_version()),
                HINT = 'Run the newer file, or none.';
        END IF;
    END IF;
    -- A tool that resets a database may have dropped the functions' schema, and left the other.
    has_home := to_regproc('snowflake_portable.same_layout') IS NOT NULL;
    IF has_home THEN
        home := home_schema();
        IF NOT are_grants_lost() THEN
            granted := ARRAY(SELECT public_routines());
        END IF;
    ELSIF home IS NULL OR home ~ '^(pg_|snowflake_portable$)' THEN
        RAISE invalid_schema_name USING MESSAGE = 'there is no current schema for the functions',
            HINT = 'Run SET search_path = public first, or name another schema.';
    ELSIF owner IS NULL THEN
        CREATE SCHEMA snowflake_portable;
    END IF;

    -- A dump of the functions' schema alone restores the domain, and some of the functions.
    has_domain := has_home OR EXISTS (
        SELECT FROM pg_type t JOIN pg_proc p ON p.proargtypes[0] = t.oid AND p.proowner = t.typowner
        WHERE t.oid = to_regtype(format('%I.snowflake_layout', home)) AND pg_get_userbyid(t.typowner) = current_user
          AND p.proname = 'snowflake_id' AND strpos(p.prosrc, 'snowflake_portable.word') > 0);

    script := CASE WHEN is_update THEN '' ELSE $once$
@once@
$once$ END || CASE WHEN to_regclass('snowflake_portable.shard_mark') IS NOT NULL THEN '' ELSE $once$
@since_1_3@
$once$ END || $definitions$
@definitions@
$definitions$;
    -- A first install takes over nothing that happens to have one of our names.
    IF is_update OR has_domain THEN
        script := regexp_replace(script, '^CREATE (FUNCTION|PROCEDURE|VIEW) ', E'CREATE OR REPLACE \\1 ', 'gn');
    END IF;
    BEGIN
        IF NOT has_domain THEN
            EXECUTE format('CREATE DOMAIN %I.snowflake_layout AS text', home);
        END IF;
        EXECUTE replace(script, '@home@', quote_ident(home));
        -- Some tools that copy a schema leave out its operators.
        FOR script IN
            SELECT format('CREATE OPERATOR %1$I.%2$s (FUNCTION = %3$s, LEFTARG = %1$I.snowflake_layout, '
                          'RIGHTARG = %1$I.snowflake_layout)', home, symbol, implementation)
            FROM (VALUES ('=', 'same_layout'), ('<>', 'other_layout')) operators(symbol, implementation)
            WHERE NOT has_operator(implementation::regproc)
        LOOP
            EXECUTE script;
        END LOOP;
    EXCEPTION WHEN duplicate_function OR duplicate_object OR duplicate_table THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, HINT = 'Rename it, and run the file again.';
    WHEN insufficient_privilege THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM,
            HINT = 'Run the file as the database''s owner, or set search_path to a schema of your own.';
    END;
    PERFORM require_own_objects();
    IF has_domain AND NOT is_update AND inherited_record('layout') IS NULL THEN
        RAISE WARNING 'the functions were restored without their layout, so this database has the default one'
            USING HINT = 'If its IDs have another, call snowflake_set_layout() before snowflake_set_shard().';
    END IF;
    PERFORM copy_records_home();
    PERFORM settle_grants(granted);
    PERFORM mark_sequences();
    PERFORM set_config('search_path', callers_path, true);
END
$snowflake$;
