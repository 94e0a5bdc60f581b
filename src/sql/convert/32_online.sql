-- The statements of an online conversion call these. Each runs with the caller's rights.

CREATE PROCEDURE @extschema@.snowflake_convert_fill(relation regclass, sources name[], shadows name[],
        throttle double precision)
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON PROCEDURE @extschema@.snowflake_convert_fill(regclass, name[], name[], double precision)
    IS 'internal: copies columns to their shadows, in short transactions';

CREATE FUNCTION @extschema@.snowflake_convert_announce(relation regclass) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_convert_announce(regclass)
    IS 'internal: names those for whom a concurrent index build will wait';

-- What needs no exclusive lock reads the rows, and so may run the user's functions.
CREATE FUNCTION @extschema@.snowflake_convert_apply(locks regclass[], is_exclusive boolean,
        statements text[])
    RETURNS void LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT @extschema@.snowflake_convert_lock(locks, is_exclusive, true);
    SELECT count(*) FROM @extschema@.snowflake_convert_execute(statements, array_fill(
        CASE WHEN NOT is_exclusive THEN current_setting('search_path') END,
        ARRAY[cardinality(statements)]));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_apply(regclass[], boolean, text[])
    IS 'internal: takes locks with care, and runs statements under them';

-- The swap's statements, or an error if a shadow is not proven equal or lacks an index.
CREATE FUNCTION @extschema@.snowflake_convert_swap_plan(named @extschema@.snowflake_convert_column[],
        shard bigint, OUT locks regclass[], OUT statements text[], OUT paths text[])
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET jit = off
BEGIN ATOMIC
    WITH request(columns) AS MATERIALIZED (
        SELECT @extschema@.snowflake_convert_columns(named, shard, true)
    ), plan AS MATERIALIZED (
        SELECT p.* FROM request, @extschema@.snowflake_convert_plan(
            columns, @extschema@.snowflake_convert_default('snowflake_id'::name, shard), true,
            current_setting('search_path')) p
        WHERE p.phase NOT IN ('sample', 'analyze')
    ), unready(object) AS (
        SELECT object FROM plan WHERE phase IN ('shadow', 'fill', 'verify', 'index')
        UNION ALL
        SELECT c.relation::text FROM request, unnest(columns) c WHERE c.is_replaced AND NOT c.is_widened)
    SELECT ARRAY(SELECT DISTINCT unnest(locks) FROM plan), ARRAY(SELECT statement FROM plan),
           ARRAY(SELECT path FROM plan)
    WHERE 0 = (SELECT count(@extschema@.snowflake_convert_raise(
        '55000'::text, format('cannot swap the columns: %s is not ready', object),
        'An earlier step failed or was left out, or the schema has changed since.'::text,
        'Run the statements that snowflake_convert_online() returns now.'::text)) FROM unready);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_swap_plan(@extschema@.snowflake_convert_column[], bigint)
    IS 'internal: what the swap locks and runs';

CREATE FUNCTION @extschema@.snowflake_convert_swap(keys text[], also text[], shard bigint)
    RETURNS void LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT @extschema@.snowflake_convert_vet(@extschema@.snowflake_convert_columns(
        @extschema@.snowflake_convert_named(keys, also), shard, true), shard, true, false);
    SELECT @extschema@.snowflake_convert_lock(locks, true, true)
    FROM @extschema@.snowflake_convert_swap_plan(@extschema@.snowflake_convert_named(keys, also), shard);
    SELECT count(*)
    FROM @extschema@.snowflake_convert_swap_plan(@extschema@.snowflake_convert_named(keys, also), shard),
         @extschema@.snowflake_convert_execute(statements, paths);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_swap(text[], text[], bigint)
    IS 'internal: puts the shadows in place of their columns, and sets the keys'' defaults';

-- Turn 2 would validate under its locks, so it does nothing while turn 1 has work left.
CREATE FUNCTION @extschema@.snowflake_convert_finish(tables regclass[], turn integer)
    RETURNS void LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
BEGIN ATOMIC
    WITH all_tasks AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_leftovers(tables)
    ), tasks AS (
        SELECT * FROM all_tasks t WHERE t.turn = snowflake_convert_finish.turn)
    SELECT CASE WHEN min(t.turn) < snowflake_convert_finish.turn THEN @extschema@.snowflake_convert_raise(
            '55000'::text, 'cannot finish the conversion: its constraints are not validated'::text,
            NULL::text, 'Run the statements that snowflake_convert_online() returns now.'::text)
        ELSE @extschema@.snowflake_convert_apply(
            ARRAY(SELECT DISTINCT unnest(locks) FROM tasks), (SELECT bool_or(is_exclusive) FROM tasks),
            ARRAY(SELECT unnest(statements) FROM tasks)) END
    FROM all_tasks t;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_finish(regclass[], integer)
    IS 'internal: validates the constraints that a swap made, or takes their marks away';
