-- The statements that snowflake_convert_online returns. They give every argument its exact type, so
-- that no other routine of the name can be chosen.

CREATE FUNCTION snowflake_internal.online_call(step text, relation regclass, more text DEFAULT NULL)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT format('CALL snowflake_internal.online_%s(%L::pg_catalog.regclass%s)', step, relation, ', ' || more)
$$;

CREATE FUNCTION snowflake_internal.online_table_steps(relation regclass, widened smallint[],
        throttle double precision)
    RETURNS TABLE (turn integer, statement text) LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    stage CONSTANT text := online_stage(relation, widened);
BEGIN
    IF stage IN ('watch', 'void') THEN
        RETURN QUERY VALUES (1, online_call('watch', relation, format('%L::smallint[]', widened)));
    END IF;
    IF stage IN ('watch', 'void', 'copy') THEN
        RETURN QUERY VALUES (2, online_call('copy', relation, throttle || '::pg_catalog.float8'));
    END IF;
    IF stage <> 'swap' THEN
        RETURN QUERY VALUES (3, online_call('index', relation));
    END IF;
    RETURN QUERY VALUES (4, format('VACUUM (ANALYZE) pg_catalog.snowflake_copy_%s', relation::oid));
END
$$;

CREATE FUNCTION snowflake_internal.online_script(keys text[], also text[], shard bigint, undo boolean,
        throttle double precision, path text)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    request convert_request;
    tables regclass[];
BEGIN
    IF (throttle BETWEEN 0 AND 1000) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('throttle %s is out of range', coalesce(throttle::text, 'NULL')),
            HINT = 'Give a number from 0 to 1000: the pause after each batch, as a multiple of the time that the batch took.';
    END IF;
    request := convert_request(keys, also, shard, true, path);
    tables := ARRAY(SELECT relation FROM unnest(request.columns));
    IF NOT convert_require(undo, 'undo') THEN PERFORM convert_vet(request, true); END IF;

    RETURN QUERY
    SELECT DISTINCT format('SELECT snowflake_internal.drop_shadows(%L::pg_catalog.regclass)', relation)
    FROM shadows() WHERE relation = ANY (tables);
    -- A void watch is of use to nobody, and its table may have left the conversion by that very change.
    RETURN QUERY
    SELECT online_call('unwatch', w) FROM online_watched() w
    WHERE CASE WHEN undo AND w = ANY (tables) THEN true
               WHEN w IN (SELECT relation FROM unnest(request.columns) WHERE is_widened) THEN false
               WHEN pg_has_role((SELECT relowner FROM pg_class WHERE oid = w), 'USAGE')
               THEN online_stage(w, '{}') = 'void' END
    ORDER BY w;
    IF undo OR NOT EXISTS (SELECT FROM convert_plan(request)) THEN RETURN; END IF;

    RETURN QUERY
    SELECT s.statement FROM convert_tables(request) t, online_table_steps(t.relation, t.widened, throttle) s
    WHERE t.widened <> '{}' ORDER BY s.turn, t.relation;
    RETURN NEXT format('CALL snowflake_internal.online_swap(%L::pg_catalog.text[], %L::pg_catalog.text[], %L::bigint)',
                       request.keys, request.also, shard);
    RETURN QUERY SELECT statement FROM convert_plan(request) WHERE phase = 'analyze';
END
$$;

-- It has no search_path of its own, since it passes on the caller's.
CREATE FUNCTION @extschema@.snowflake_convert_online(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, undo boolean DEFAULT false, throttle double precision DEFAULT 0)
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM snowflake_internal.online_script(keys, also, shard, undo, throttle,
                                                   current_setting('search_path'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_online(text[], text[], bigint, boolean, double precision)
    IS 'the statements that move keys to Snowflake IDs while the application runs';
