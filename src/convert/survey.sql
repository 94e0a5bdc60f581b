-- The survey, and the same findings as a conversion's error and warnings.

-- One transaction holds a lock on each object that it drops or makes, in a table of fixed size. That
-- table can spill into spare shared memory, so only a need far above its size is sure to fail.
CREATE FUNCTION snowflake_internal.convert_lock_problems(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    processes CONSTANT bigint := sum(setting::bigint) FROM pg_settings WHERE name IN (
        'max_connections', 'autovacuum_max_workers', 'max_worker_processes', 'max_wal_senders', 'max_prepared_transactions');
    room CONSTANT bigint := processes * current_setting('max_locks_per_transaction')::bigint;
    needed CONSTANT bigint := coalesce(sum(CASE kind WHEN 'view' THEN 6 WHEN 'foreign key' THEN 11 WHEN 'index' THEN 4
                                                     ELSE 2 END), 0)
                              + (SELECT 20 * count(*) FROM convert_tables(request)) FROM unnest(request.objects);
BEGIN
    IF needed > room THEN
        RETURN NEXT convert_problem(CASE WHEN needed > 1.5 * room THEN '53200' END, 'max_locks_per_transaction',
            format('%s too low for the %s locks that the conversion takes, by estimate',
                   CASE WHEN needed > 1.5 * room THEN 'is' ELSE 'may be' END, needed),
            format('Raise it to %s on the server and its standbys, and restart them. Or convert fewer keys at a time.',
                   needed / processes + 1));
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.convert_shard_obstacles(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    last CONSTANT bigint := convert_shard_count() - 1;
    setting CONSTANT text := current_setting('snowflake.shard_id', true);
BEGIN
    IF request.shard NOT BETWEEN 0 AND last THEN
        RETURN NEXT convert_problem('22003', 'shard ' || request.shard, 'is out of range',
                                    format('Use a shard from 0 to %s.', last));
    ELSIF request.shard IS NULL AND EXISTS (SELECT FROM unnest(request.columns) WHERE needs_default)
          AND substring(setting, '^\s*(-?\d+)\s*$')::numeric NOT BETWEEN 0 AND last THEN
        RETURN NEXT convert_problem('22003', 'snowflake.shard_id', format('is %s, which is out of range', setting),
                                    format('Set it to a shard from 0 to %s.', last));
    END IF;
END
$$;

-- The most basic come first, since the first is the error's message.
CREATE FUNCTION snowflake_internal.convert_obstacles(request snowflake_internal.convert_request, may_scan boolean)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT o.code, o.object, o.problem, o.remedy FROM (
        SELECT 1, * FROM convert_owner_obstacles(request)
        UNION SELECT 2, p.* FROM unnest(request.columns) c, convert_key_obstacles(c) p WHERE c.is_key
        UNION SELECT 2, * FROM convert_shard_obstacles(request)
        UNION SELECT 2, * FROM convert_content_obstacles(request)
        UNION SELECT 3, p.* FROM unnest(request.objects) o, convert_object_obstacles(o) p
        UNION SELECT 4, * FROM convert_column_obstacles(request, may_scan)
        UNION SELECT 5, * FROM convert_misfits(request)
        UNION SELECT 6, p.* FROM unnest(request.columns) c, convert_citus_obstacles(c, request.shard) p
              WHERE (c.needs_default OR c.is_widened OR c.is_regenerated) AND NOT c.is_inherited AND is_citus_table(c.relation)
        UNION SELECT 7, * FROM convert_lock_problems(request) WHERE code IS NOT NULL) o(turn)
    ORDER BY o.turn, o.object COLLATE "C", o.problem COLLATE "C";
    IF request.online THEN
        RETURN QUERY SELECT '0A000', * FROM online_obstacles(request);
    END IF;
END
$$;

-- The error is the first obstacle's, and its detail lists the others.
CREATE FUNCTION snowflake_internal.convert_refuse(request snowflake_internal.convert_request,
        obstacles snowflake_internal.convert_problem[])
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    first CONSTANT convert_problem := obstacles[1];
    keys CONSTANT text := convert_some(request.keys);
    message CONSTANT text := format('cannot convert %s: %s %s', coalesce(nullif(keys, ''), first.object),
                                    CASE first.object WHEN keys THEN 'it' ELSE first.object END, first.problem);
BEGIN
    IF cardinality(obstacles) = 1 THEN
        RAISE USING ERRCODE = first.code, MESSAGE = message, HINT = first.remedy;
    ELSIF cardinality(obstacles) > 1 THEN
        RAISE USING ERRCODE = first.code, MESSAGE = message, HINT = first.remedy, DETAIL = (
            SELECT string_agg(format('Also, %s %s. %s', object, problem, remedy), E'\n') FROM unnest(obstacles[2:]));
    END IF;
END
$$;

-- Only the first call warns. A later one may run under an online conversion's locks, and then scans no table.
CREATE FUNCTION snowflake_internal.convert_vet(request snowflake_internal.convert_request, is_first boolean)
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    w convert_problem;
BEGIN
    PERFORM convert_refuse(request, ARRAY(SELECT convert_obstacles(request, is_first OR NOT request.online)));
    IF NOT is_first THEN RETURN; END IF;
    FOR w IN SELECT * FROM convert_warnings(request) LOOP
        RAISE WARNING USING MESSAGE = w.object || ' ' || w.problem, HINT = w.remedy;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.convert_survey(request snowflake_internal.convert_request)
    RETURNS TABLE (severity text, object text, problem text, remedy text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'obstacle', object, problem, remedy FROM convert_obstacles(request, true)
    UNION ALL
    SELECT 'warning', object, problem, remedy FROM convert_warnings(request)
$$;

CREATE FUNCTION @extschema@.snowflake_survey(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (severity text, object text, problem text, remedy text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 10 SET jit = off
BEGIN ATOMIC
    SELECT * FROM snowflake_internal.convert_survey(
        snowflake_internal.convert_request(keys, also, shard, online, current_setting('search_path'::text)));
END;
COMMENT ON FUNCTION @extschema@.snowflake_survey(text[], text[], bigint, boolean)
    IS 'what stands in the way of converting keys, and what may break afterwards';
