-- The pool's use, for people and for snowflake_check(). A restore may have left the tables with no
-- grants, so these two run as their owner.

CREATE FUNCTION snowflake_internal.pool_use()
    RETURNS TABLE (shard integer, is_reserved boolean, holder text, reserved_at timestamptz,
        span_start timestamptz, span_end timestamptz)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    now_ms bigint := pool_ms(clock_timestamp());
BEGIN
    IF pg_is_in_recovery() OR NOT pool_exists() THEN
        RETURN QUERY
            SELECT generate_series(lower(run), upper(run) - 1), NULL::boolean, NULL::text,
                   NULL::timestamptz, NULL::timestamptz, NULL::timestamptz
            FROM unnest(pooled_shards()) run;
    ELSE
        RETURN QUERY
            SELECT pooled, coalesce(s.end_ms > now_ms, false), s.holder, pool_time(s.reserved_ms),
                   pool_time(s.start_ms), pool_time(nullif(s.end_ms, 0))
            FROM unnest(pooled_shards()) run, generate_series(lower(run), upper(run) - 1) pooled
                 LEFT JOIN pool_spans s ON s.shard = pooled
            ORDER BY pooled;
    END IF;
END
$$;

CREATE VIEW @extschema@.snowflake_pool AS
    SELECT shard, is_reserved, holder, reserved_at, span_start, span_end
    FROM snowflake_internal.pool_use();
COMMENT ON VIEW @extschema@.snowflake_pool IS 'the shards of the pool, and the last span of each';
GRANT SELECT ON @extschema@.snowflake_pool TO PUBLIC;

CREATE FUNCTION snowflake_internal.pool_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    pool CONSTANT record := pool_definition();
    fingerprint bigint;
    strangers int4multirange;
    total bigint;
    reserved bigint;
    fence_ms bigint;
    behind_ms bigint;
BEGIN
    IF isempty(pool.shards) THEN
        RETURN;
    END IF;
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    strangers := pool.shards - pool_own_shards();
    SELECT count(*), count(*) FILTER (WHERE is_reserved), pool_ms(max(reserved_at))
    INTO total, reserved, behind_ms FROM pool_use() WHERE NOT shard <@ strangers;
    -- The next grant either goes by the tables' fence, or has to make one beyond the reach.
    fence_ms := pool_reach_ms();
    IF NOT pg_is_in_recovery() AND pool_exists() AND NOT pool_has_logged_tables() THEN
        IF pool_is_unbroken(fingerprint) THEN
            fence_ms := (SELECT s.fence_ms FROM pool_settings s);
        END IF;
    END IF;
    behind_ms := greatest(behind_ms, fence_ms - pool.period_ms) - pool_ms(clock_timestamp());

    name := 'pool';
    detail := CASE WHEN pg_is_in_recovery()
                   THEN format('%s shards; only the primary knows which are reserved', total)
                   ELSE format('%s of %s shards are reserved', reserved, total) END;
    IF NOT pool_was_set_here(fingerprint) THEN
        status := 'error';
        detail := format('the schema names shards %s, but they were not set in this database, so none '
                         'is granted. Call snowflake_set_pool().', show_shards(pool.shards));
    ELSIF NOT isempty(strangers) THEN
        status := CASE total WHEN 0 THEN 'error' ELSE 'warning' END;
        detail := format('shards %s are not this server''s, or are in another database''s pool. '
                         'Take them out with snowflake_set_pool().', show_shards(strangers));
    ELSIF behind_ms > pool.period_ms / 3 THEN
        status := 'error';
        detail := format('the clock is %s behind the pool''s spans, so applications cannot renew them. '
                         'Correct it, or wait.', behind_ms * interval '1 ms');
    ELSIF reserved >= 0.8 * total THEN
        status := CASE reserved WHEN total THEN 'error' ELSE 'warning' END;
        detail := detail || '. Widen the pool with snowflake_set_pool().';
    ELSE
        status := 'ok';
    END IF;
    RETURN NEXT;
END
$$;
