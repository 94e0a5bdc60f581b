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
    IF pool_exists() THEN
        RETURN QUERY
            SELECT s.shard, s.end_ms > now_ms, s.holder, pool_time(s.reserved_ms),
                   pool_time(s.start_ms), pool_time(nullif(s.end_ms, 0))
            FROM pool_spans s WHERE s.is_pooled ORDER BY s.shard;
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
    shards int4multirange := pooled_shards();
    strangers int4multirange;
    now_ms bigint := pool_ms(clock_timestamp());
    period_ms bigint;
    total bigint;
    reserved bigint;
    behind_ms bigint;
BEGIN
    IF isempty(shards) THEN
        RETURN;
    END IF;
    strangers := shards - pool_own_shards();
    SELECT s.period_ms, s.fence_ms - s.period_ms INTO period_ms, behind_ms FROM pool_settings s;
    SELECT count(*), count(*) FILTER (WHERE end_ms > now_ms),
           greatest(behind_ms, max(reserved_ms)) - pool_ms(clock_timestamp())
    INTO total, reserved, behind_ms FROM pool_spans WHERE is_pooled AND NOT shard <@ strangers;

    name := 'pool';
    detail := format('%s of %s shards are reserved', reserved, total);
    IF NOT pool_is_whole() THEN
        status := 'error';
        detail := 'rows of the pool''s tables are lost. Call snowflake_set_pool().';
    ELSIF NOT isempty(strangers) THEN
        status := CASE total WHEN 0 THEN 'error' ELSE 'warning' END;
        detail := format('shards %s are not this server''s, or are in another database''s pool. '
                         'Take them out with snowflake_set_pool().', pool_show_shards(strangers));
    ELSIF behind_ms > period_ms / 3 THEN
        status := 'error';
        detail := format('the clock is %s behind the pool''s spans, so holders cannot renew. '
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
