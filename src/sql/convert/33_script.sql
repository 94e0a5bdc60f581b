-- The statements that snowflake_convert_online returns. They give every argument its exact type, so
-- that no other function of the name can be chosen.

CREATE FUNCTION @extschema@.snowflake_convert_applying(locks regclass[], is_exclusive boolean,
        statements text[])
    RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN format('SELECT %s(%L::pg_catalog.regclass[], %s, ARRAY[%s])',
              '@extschema@.snowflake_convert_apply(regclass[], boolean, text[])'::regprocedure::regproc,
              locks, is_exclusive::text,
              (SELECT string_agg(quote_literal(s), ', ') FROM unnest(statements) s));
COMMENT ON FUNCTION @extschema@.snowflake_convert_applying(regclass[], boolean, text[])
    IS 'internal: a call of snowflake_convert_apply';

CREATE FUNCTION @extschema@.snowflake_convert_script(named @extschema@.snowflake_convert_column[],
        columns @extschema@.snowflake_convert_column[], shard bigint, undo boolean,
        throttle double precision, path text)
    RETURNS SETOF text LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH plan AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_plan(columns, ''::text, true, path) WITH ORDINALITY
        WHERE NOT undo
    ), tables(list) AS (
        SELECT ARRAY(SELECT DISTINCT relation FROM unnest(columns) ORDER BY 1)
    ), script(turn, place, statement) AS (
        SELECT 0, 0, @extschema@.snowflake_convert_applying(ARRAY[relation], true, statements)
        FROM @extschema@.snowflake_convert_undoing(columns) WHERE undo
        UNION ALL
        SELECT 1, min(ordinality), @extschema@.snowflake_convert_applying(
            locks, true, array_agg(statement ORDER BY ordinality))
        FROM plan WHERE phase = 'shadow' GROUP BY locks
        UNION ALL
        SELECT 2, 2 * ordinality - 1, format('SELECT %s(%L::pg_catalog.regclass)',
            '@extschema@.snowflake_convert_announce(regclass)'::regprocedure::regproc, locks[1])
        FROM plan WHERE phase = 'index'
        UNION ALL
        SELECT CASE phase WHEN 'analyze' THEN 5 ELSE 2 END, 2 * ordinality, CASE phase
            WHEN 'fill' THEN format('CALL %s(%s, %s::pg_catalog.float8)',
                '@extschema@.snowflake_convert_fill(regclass, name[], name[], float8)'::regprocedure::regproc,
                statement, throttle)
            WHEN 'index' THEN statement
            ELSE @extschema@.snowflake_convert_applying(locks, false, ARRAY[statement]) END
        FROM plan WHERE phase IN ('fill', 'verify', 'index', 'sample', 'analyze')
        UNION ALL
        SELECT 3, 0, format('SELECT %s(%L::pg_catalog.text[], %L::pg_catalog.text[], %L::bigint)',
            '@extschema@.snowflake_convert_swap(text[], text[], bigint)'::regprocedure::regproc,
            @extschema@.snowflake_convert_labels(named, true),
            @extschema@.snowflake_convert_labels(named, false), shard)
        WHERE EXISTS (TABLE plan)
        UNION ALL
        SELECT 4, t.turn, format('SELECT %s(%L::pg_catalog.regclass[], %s)',
            '@extschema@.snowflake_convert_finish(regclass[], integer)'::regprocedure::regproc, list, t.turn)
        FROM tables, generate_series(1, 2) t(turn)
        WHERE EXISTS (SELECT FROM plan WHERE phase = 'swap') OR EXISTS (
            SELECT FROM @extschema@.snowflake_convert_leftovers(list) l WHERE l.turn = t.turn))
    SELECT statement FROM script ORDER BY turn, place, statement COLLATE "C";
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_script(@extschema@.snowflake_convert_column[],
        @extschema@.snowflake_convert_column[], bigint, boolean, double precision, text)
    IS 'internal: what is left to do of an online conversion, or of undoing it';

CREATE FUNCTION @extschema@.snowflake_convert_online(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, undo boolean DEFAULT false, throttle double precision DEFAULT 0)
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE SET jit = off
BEGIN ATOMIC
    SELECT @extschema@.snowflake_convert_raise(
        '22023'::text, format('throttle %s is out of range', coalesce(throttle::text, 'NULL')), NULL::text,
        'Give the rest after each batch as a multiple of its time, from 0 to 1000.'::text)
    WHERE (throttle BETWEEN 0 AND 1000) IS NOT TRUE;

    SELECT @extschema@.snowflake_convert_vet(@extschema@.snowflake_convert_columns(
        @extschema@.snowflake_convert_named(keys, also), shard, true), shard, true, true)
    WHERE NOT @extschema@.snowflake_convert_require(undo, 'undo'::text);

    SELECT @extschema@.snowflake_convert_raise(
        NULL::text, 'the columns have been swapped, and that cannot be undone'::text, NULL::text,
        'These statements finish the conversion.'::text)
    WHERE undo AND EXISTS (SELECT FROM @extschema@.snowflake_convert_leftovers(ARRAY(
        SELECT relation FROM unnest(@extschema@.snowflake_convert_columns(
            @extschema@.snowflake_convert_named(keys, also), shard, true)))));

    SELECT * FROM @extschema@.snowflake_convert_script(
        @extschema@.snowflake_convert_named(keys, also),
        @extschema@.snowflake_convert_columns(@extschema@.snowflake_convert_named(keys, also), shard, true),
        shard, undo, throttle, current_setting('search_path'));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_online(text[], text[], bigint, boolean, double precision)
    IS 'the statements that move keys to Snowflake IDs while the application runs';
