-- Setting the pool up, and what others must do on its account.

CREATE FUNCTION snowflake_internal.pool_period_ms(period interval) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    -- A holder renews at a third of it.
    shortest interval := greatest(1000, 3 * (pool_grid()).tick_ms) * interval '1 ms';
BEGIN
    IF period IS NULL OR period NOT BETWEEN shortest AND '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('period %L is out of range', period),
            HINT = format('Use %s to 01:00:00.', shortest);
    END IF;
    RETURN extract(epoch FROM period) * 1000;
END
$$;

CREATE FUNCTION snowflake_internal.pool_require_own(shards int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    shard_count numeric := 2 ^ substring((pool_grid()).layout FROM ' shard=([0-9]+)')::integer;
    strangers int4multirange := shards - pool_own_shards();
BEGIN
    IF upper(shards) > shard_count THEN
        RAISE numeric_value_out_of_range USING
            MESSAGE = format('shard %s is out of range', upper(shards) - 1),
            HINT = format('Use a shard from 0 to %s.', shard_count - 1);
    END IF;
    IF NOT isempty(strangers) THEN
        RAISE SQLSTATE '55S03' USING
            MESSAGE = format('shards %s are not owned by this server', pool_show_shards(strangers)),
            HINT = 'The pool must lie within snowflake.shards, which Citus and leases need to be '
                   'set, and within the leases that the server holds.';
    END IF;
END
$$;

CREATE FUNCTION @extschema@.snowflake_set_pool(shards text, period interval DEFAULT '30 seconds',
        start_at timestamptz DEFAULT NULL, forget_future boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    wanted int4multirange := pool_parse_shards(coalesce(shards, ''));
    new_period_ms bigint := pool_period_ms(period);
    now_ms bigint := pool_clock();
    is_new boolean := NOT pool_exists();
    reach_ms bigint;  -- of any span that a healthy clock has granted
    removed int4multirange;
    removed_end_ms bigint;
BEGIN
    IF NOT isfinite(start_at) OR start_at > pool_time(now_ms) + interval '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('start_at %L is out of range', start_at),
            HINT = 'It may be an hour ahead of the clock at most.';
    END IF;
    IF is_new THEN
        PERFORM pool_create_tables();
    END IF;
    LOCK pool_spans IN EXCLUSIVE MODE;

    INSERT INTO pool_settings (period_ms, fence_ms, history) VALUES (new_period_ms, 0, '')
        ON CONFLICT DO NOTHING;
    reach_ms := pool_clock() + (SELECT greatest(period_ms, new_period_ms) FROM pool_settings);
    IF forget_future THEN
        UPDATE pool_spans SET end_ms = reach_ms, start_ms = NULL, reserved_ms = NULL, holder = NULL
        WHERE end_ms > reach_ms OR reserved_ms > pool_clock();
        UPDATE pool_settings SET fence_ms = reach_ms, history = '' WHERE fence_ms > reach_ms;
    END IF;
    -- Tables that were emptied, or restored without their rows, have lost grants too.
    IF NOT is_new THEN
        PERFORM pool_fence(reach_ms);
    END IF;
    UPDATE pool_settings
    SET period_ms = new_period_ms, fence_ms = greatest(fence_ms, pool_ms(start_at) + 1)
    WHERE is_the_row;

    WITH gone AS (
        UPDATE pool_spans
        SET is_pooled = false, end_ms = greatest(end_ms, (SELECT fence_ms FROM pool_settings))
        WHERE is_pooled AND NOT shard <@ wanted
        RETURNING shard, end_ms)
    SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}'), max(end_ms)
    INTO removed, removed_end_ms FROM gone;

    INSERT INTO pool_spans AS kept (shard, is_pooled, end_ms)
        SELECT generate_series(lower(run), upper(run) - 1), true, 0 FROM unnest(wanted) run
        ON CONFLICT (shard) DO UPDATE SET is_pooled = true WHERE NOT kept.is_pooled;
    PERFORM pool_record_history();

    PERFORM pool_publish(wanted, removed, removed_end_ms);
    PERFORM pool_require_own(wanted);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_set_pool(text, interval, timestamptz, boolean)
    IS 'set the shards on which applications make IDs';
REVOKE ALL ON FUNCTION @extschema@.snowflake_set_pool(text, interval, timestamptz, boolean)
    FROM PUBLIC;

-- For snowflake_advance(). A span cannot be called back, so its holder passes a time only when the
-- clock does.
CREATE FUNCTION snowflake_internal.pool_advance(time_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    ahead_ms bigint := time_ms + (pool_grid()).tick_ms - pool_ms(clock_timestamp());
BEGIN
    IF ahead_ms <= 0 OR NOT pool_exists() THEN
        RETURN;
    END IF;
    IF NOT EXISTS (SELECT FROM pool_spans
                   WHERE is_pooled OR end_ms > pool_ms(clock_timestamp())) THEN
        RETURN;
    END IF;
    IF ahead_ms > (SELECT period_ms FROM pool_settings) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the ID is %s ahead of the clock', ahead_ms * interval '1 ms'),
            DETAIL = format('Its time is %s.', pool_time(time_ms)),
            HINT = 'With a pool, the limit is its period. Check the clock, and that the ID has '
                   'this database''s layout.';
    END IF;
    PERFORM pg_sleep(ahead_ms / 1000.0);
END
$$;

-- The arguments of snowflake_set_pool() for a successor. No grant follows in this transaction.
CREATE FUNCTION snowflake_internal.pool_handover()
    RETURNS TABLE (shards text, period interval, start_at timestamptz)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF pool_exists() THEN
        LOCK pool_spans IN EXCLUSIVE MODE;
        RETURN QUERY
            SELECT pool_show_shards(pooled_shards()), period_ms * interval '1 ms',
                   pool_time(greatest(pool_ms(clock_timestamp()) + period_ms, fence_ms,
                                      (SELECT max(end_ms) FROM pool_spans)))
            FROM pool_settings;
    END IF;
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_handover() FROM PUBLIC;
