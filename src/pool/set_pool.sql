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
    strangers int4multirange := shards - pool_own_shards();
BEGIN
    IF NOT isempty(strangers) THEN
        RAISE SQLSTATE '55S03' USING
            MESSAGE = format('shards %s are not owned by this server', show_shards(strangers)),
            HINT = 'Choose shards that are in snowflake.shards and, with leases, that the server '
                   'holds. With Citus or leases, snowflake.shards must be set.';
    END IF;
END
$$;

-- After a clock that was far ahead: takes it that no span ends after limit_ms.
CREATE FUNCTION snowflake_internal.pool_forget_future(limit_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    UPDATE pool_spans SET end_ms = limit_ms, start_ms = NULL, reserved_ms = NULL, holder = NULL
    WHERE end_ms > limit_ms OR reserved_ms > pool_clock();
    UPDATE pool_settings SET fence_ms = limit_ms, history = '' WHERE fence_ms > limit_ms;
    EXECUTE format('ALTER SEQUENCE pool_reach RESTART %s', least(pool_reach_ms(), limit_ms) << 19);
END
$$;

-- Grants go on meanwhile, by the old record. Only the rows of the shards that leave are locked.
CREATE FUNCTION snowflake_internal.pool_change(wanted int4multirange, new_period_ms bigint,
        start_ms bigint, forget_future boolean) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    old_period_ms bigint;
    limit_ms bigint;
    removed int4multirange;
    removed_end_ms bigint;
BEGIN
    IF NOT pool_exists() THEN
        PERFORM pool_create_tables();
    END IF;
    PERFORM pool_convert_logged_tables();
    IF forget_future THEN
        LOCK pool_spans IN EXCLUSIVE MODE;
    END IF;
    PERFORM pool_lock_settings();

    -- A record that was copied from another database says nothing of this one's grants.
    SELECT CASE WHEN pool_was_set_here(pool_fingerprint(shards, d.period_ms)) THEN d.period_ms
                WHEN d.period_ms IS NOT NULL THEN s.period_ms END
    INTO old_period_ms FROM pool_definition() d, pool_settings s;
    IF forget_future THEN
        limit_ms := pool_clock() + greatest(old_period_ms, new_period_ms);
        PERFORM pool_forget_future(limit_ms);
    END IF;
    -- Only a database's first pool has no earlier grants.
    IF old_period_ms IS NOT NULL OR pool_reach_ms() > 0 THEN
        PERFORM pool_recover(greatest(old_period_ms, new_period_ms));
    END IF;
    UPDATE pool_settings SET period_ms = new_period_ms, fence_ms = greatest(fence_ms, start_ms)
    WHERE is_the_row;

    WITH gone AS (
        UPDATE pool_spans
        SET is_pooled = false, end_ms = greatest(end_ms, (SELECT fence_ms FROM pool_settings))
        WHERE is_pooled AND NOT shard <@ wanted
        RETURNING shard, end_ms)
    SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}'), max(end_ms)
    INTO removed, removed_end_ms FROM gone;
    PERFORM pool_add_rows(wanted);

    PERFORM pool_keep_server_off(wanted, removed, removed_end_ms, limit_ms);
    PERFORM pool_write_record(wanted, new_period_ms);
    PERFORM pool_record_history();
END
$$;

CREATE FUNCTION @extschema@.snowflake_set_pool(shards text, period interval DEFAULT '30 seconds',
        start_at timestamptz DEFAULT NULL, forget_future boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    wanted CONSTANT int4multirange :=
        CASE WHEN shards ~* '^\s*none\s*$' THEN '{}' ELSE parse_shards(shards) END;
    new_period_ms CONSTANT bigint := pool_period_ms(period);
    now_ms CONSTANT bigint := pool_clock();
    pool CONSTANT record := pool_definition();
    is_unchanged boolean;
BEGIN
    IF NOT isfinite(start_at) OR start_at > pool_time(now_ms) + interval '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('start_at %L is out of range', start_at),
            HINT = 'It may be an hour ahead of the clock at most.';
    END IF;
    -- A migration may repeat the call at each deployment, and stay open for long.
    is_unchanged := pool.shards = wanted AND pool.period_ms = new_period_ms
        AND start_at IS NULL AND forget_future IS NOT TRUE AND NOT pool_has_logged_tables()
        AND pool_was_set_here(pool_fingerprint(wanted, new_period_ms)) AND pool_is_settled(wanted);
    IF is_unchanged THEN
        PERFORM pool_require_own(wanted);
        RETURN;
    END IF;
    PERFORM pool_admit(wanted);
    PERFORM pool_require_own(wanted);
    PERFORM pool_change(wanted, new_period_ms, pool_ms(start_at) + 1, forget_future);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_set_pool(text, interval, timestamptz, boolean)
    IS 'set the shards on which applications make IDs';
REVOKE ALL ON FUNCTION @extschema@.snowflake_set_pool(text, interval, timestamptz, boolean)
    FROM PUBLIC;

-- Of every span that this database knows of, also on shards that have left the pool.
CREATE FUNCTION snowflake_internal.pool_last_end_ms() RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF NOT pool_exists() THEN
        RETURN pool_reach_ms();
    END IF;
    RETURN greatest(pool_reach_ms(), (SELECT max(end_ms) FROM pool_spans));
END
$$;

-- For snowflake_advance(). A span cannot be called back, so its holder passes a time only when the
-- clock does.
CREATE FUNCTION snowflake_internal.pool_advance(time_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    ahead_ms CONSTANT bigint := time_ms + (pool_grid()).tick_ms - pool_ms(clock_timestamp());
    pool CONSTANT record := pool_definition();
BEGIN
    IF ahead_ms <= 0 OR pool.period_ms IS NULL
       OR isempty(pool.shards) AND pool_last_end_ms() <= pool_ms(clock_timestamp()) THEN
        RETURN;
    END IF;
    IF ahead_ms > pool.period_ms THEN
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
DECLARE
    pool record;
BEGIN
    IF NOT pool_exists() THEN
        RETURN;
    END IF;
    PERFORM pool_convert_logged_tables();
    LOCK pool_spans IN EXCLUSIVE MODE;
    pool := pool_definition();
    IF pool_was_set_here(pool_fingerprint(pool.shards, pool.period_ms)) THEN
        shards := coalesce(show_shards(pool.shards), 'none');
        period := pool.period_ms * interval '1 ms';
        start_at := pool_time(greatest(pool_ms(clock_timestamp()) + pool.period_ms, pool_last_end_ms()));
        RETURN NEXT;
    ELSIF NOT isempty(pool.shards) THEN
        PERFORM pool_refuse_missing();
    END IF;
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_handover() FROM PUBLIC;
