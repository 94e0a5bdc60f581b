-- What the pool, which both editions share, asks of this one.

CREATE FUNCTION snowflake_portable.pool_grid(OUT layout text, OUT epoch_ms bigint, OUT tick_ms bigint, OUT end_ms bigint)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM hold_records();
    layout := (recorded_layout()).printed;
    epoch_ms := (recorded_layout()).epoch_ms;
    tick_ms := (recorded_layout()).tick_ms;
    end_ms := start_of(last_tick(recorded_layout()) + 1);
END $$;

CREATE FUNCTION snowflake_portable.pool_clock() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    now_ms CONSTANT bigint := floor(microseconds(clock_timestamp()) / 1000);
BEGIN
    PERFORM require_sound_clock(
        floor((now_ms - (recorded_layout()).epoch_ms)::numeric / (recorded_layout()).tick_ms)::bigint, reached_tick());
    RETURN now_ms;
END $$;

CREATE FUNCTION snowflake_portable.pool_own_shards() RETURNS int4multirange LANGUAGE sql STABLE
    RETURN int4multirange(int4range(0, least((recorded_layout()).last_shard + 1, 2147483647)::integer));

CREATE FUNCTION snowflake_portable.pool_claim(shard integer, INOUT start_ms bigint, INOUT end_ms bigint)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    start_ms := greatest(start_ms, start_of(reached_tick() + 1));
    -- A grant counts as an ID, which fixes the layout and shows that time is passing.
    IF horizon_tick() = 0 OR tick_time(horizon_tick()) < clock_timestamp() - interval '1 minute' THEN
        PERFORM pass_tick(greatest(clock_tick() - 1, 0));
    END IF;
END $$;
REVOKE ALL ON FUNCTION snowflake_portable.pool_claim(integer, bigint, bigint) FROM PUBLIC;

-- The period is NULL if no pool has been set.
CREATE FUNCTION snowflake_portable.pool_definition(OUT shards int4multirange, OUT period_ms bigint)
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    shards := recorded_pool();
    period_ms := recorded_period();
    IF period_ms IS NULL AND pool_has_logged_tables() THEN
        period_ms := (SELECT s.period_ms FROM pool_settings s);
    END IF;
END $$;

-- A transaction that has made IDs may not have seen the new record, so it must end before a shard enters
-- the pool. Waiting for that holds up new IDs, and so is left to the commit, by a deferred trigger.
CREATE FUNCTION snowflake_portable.pool_stop_generators() RETURNS trigger
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM stop_generators();
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION snowflake_portable.pool_stop_generators() FROM PUBLIC;

CREATE FUNCTION snowflake_portable.pool_write_record(shards int4multirange, period_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    -- This fires the trigger.
    UPDATE pool_settings SET is_the_row = true WHERE NOT shards <@ recorded_pool();
    PERFORM write_record('recorded_pool', shards), write_record('recorded_period', period_ms);
END $$;

CREATE FUNCTION snowflake_portable.pool_admit(shards int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_set_pool');
    IF shards @> least(default_shard(), 2147483647)::integer OR shards @> database_shard()::integer THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database''s own shard cannot be in the pool',
            DETAIL = format('Its shard is %s.', default_shard()),
            HINT = 'Leave that shard out, or choose another with snowflake_set_shard().';
    END IF;
END $$;

-- The record keeps the generator off the pooled shards. There is one word for all shards, so all of
-- them go on after the last span of those that were removed.
CREATE FUNCTION snowflake_portable.pool_keep_server_off(shards int4multirange, removed int4multirange,
        removed_end_ms bigint, limit_ms bigint)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF removed_end_ms > start_of(reached_tick()) THEN
        PERFORM pass_tick((removed_end_ms - 1 - (recorded_layout()).epoch_ms) / (recorded_layout()).tick_ms);
    END IF;
END $$;

-- No other database knows of the pool.
CREATE FUNCTION snowflake_portable.pool_is_settled(shards int4multirange) RETURNS boolean
    LANGUAGE sql IMMUTABLE RETURN true;

-- A timeout during a commit's wait for the synchronous standbys is only a warning.
CREATE FUNCTION snowflake_portable.pool_confirm() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF clock_timestamp() - statement_timestamp() >= nullif(current_setting('statement_timeout'), '0')::interval THEN
        RAISE query_canceled USING MESSAGE = 'the reservation may not have reached the synchronous standbys',
            HINT = 'Call it again.';
    END IF;
END $$;
