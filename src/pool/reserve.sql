-- Granting spans. A shard's row holds the end of its last span, and the next starts there or later,
-- whoever asks. No span ends more than a period after the clock, which bounds those that are lost.

CREATE FUNCTION snowflake_internal.pool_refuse_clock(now_ms bigint, needed_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RAISE SQLSTATE '55S01' USING
        MESSAGE = format('the clock is %s too early for the next span',
                         (needed_ms - now_ms) * interval '1 ms'),
        DETAIL = format('The clock reads %s.', pool_time(now_ms)),
        HINT = 'Correct the server''s clock, or wait. If a wrong clock granted spans far ahead, and '
               'none of their IDs is kept, call snowflake_set_pool() with forget_future => true.';
END
$$;

-- If grants may have been lost, keeps new spans from starting before reach_ms, and returns true.
CREATE FUNCTION snowflake_internal.pool_fence(reach_ms bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    latest_ms bigint := (SELECT max(reserved_ms) FROM pool_spans);
    now_ms bigint := pool_clock();
BEGIN
    PERFORM FROM pool_settings FOR UPDATE;
    UPDATE pool_settings SET fence_ms = greatest(fence_ms, reach_ms)
    WHERE history <> pool_history(xmin);
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    -- A fence from a clock that is known to be slow would fall short.
    IF now_ms < latest_ms THEN
        PERFORM pool_refuse_clock(now_ms, latest_ms);
    END IF;
    PERFORM pool_record_history();
    RETURN true;
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_fence(bigint) FROM PUBLIC;

-- Locks a shard's row: the caller's own if no one else has had a later span on it, or else a free
-- one. The caller may know of grants that are lost, or have missed the reply to its last request.
CREATE FUNCTION snowflake_internal.pool_pick(held_shard integer, held_end_ms bigint, now_ms bigint,
        period_ms bigint, OUT shard integer, OUT end_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    own int4multirange := pool_own_shards();
    first_end_ms bigint;
BEGIN
    SELECT s.shard, s.end_ms INTO shard, end_ms FROM pool_spans s
    WHERE s.shard = held_shard AND (s.end_ms <= held_end_ms OR s.renewed_from_ms = held_end_ms)
      AND s.is_pooled AND s.shard <@ own
    FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        RETURN;
    END IF;
    SELECT s.shard, s.end_ms INTO shard, end_ms FROM pool_spans s
    WHERE s.end_ms <= now_ms AND s.is_pooled AND s.shard <@ own
    ORDER BY s.shard LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        RETURN;
    END IF;

    SELECT min(s.end_ms) INTO first_end_ms FROM pool_spans s WHERE s.is_pooled AND s.shard <@ own;
    IF first_end_ms IS NULL THEN
        PERFORM pool_require_own(pooled_shards());
        PERFORM pool_refuse_missing();
    ELSIF first_end_ms > pool_clock() + period_ms THEN
        PERFORM pool_refuse_clock(now_ms, first_end_ms);
    END IF;
    RAISE SQLSTATE '55S03' USING
        MESSAGE = 'the pool of shards is full',
        DETAIL = format('Shards %s are all reserved. A process keeps its shard for up to %s after '
                        'it ends.', pool_show_shards(pooled_shards() * own),
                        period_ms * interval '1 ms'),
        HINT = 'Widen the pool with snowflake_set_pool().';
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_pick(integer, bigint, bigint, bigint) FROM PUBLIC;

CREATE FUNCTION snowflake_internal.pool_refuse_missing() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('database "%s" has no pool of shards', current_database()),
        HINT = 'Call snowflake_set_pool() with shards that no server uses, such as ''1000-1999''. '
               'If a restore is under way, wait for it instead.';
END
$$;

CREATE FUNCTION snowflake_internal.pool_check_request(held_shard integer, held_end_ms bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    -- A procedure that commits cannot be SECURITY DEFINER, so the caller needs no right but that
    -- to the procedure, and it is checked again here.
    IF NOT pool_may_reserve(coalesce(nullif(current_setting('role'), 'none'), session_user)::name)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for procedure snowflake_reserve';
    END IF;
    IF (held_shard IS NULL) <> (held_end_ms IS NULL) OR held_end_ms NOT BETWEEN -1e14 AND 1e16 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('shard %L and end_ms %L are not a span''s', held_shard, held_end_ms),
            HINT = 'Pass both as the last call returned them, or neither.';
    END IF;
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute snowflake_reserve() on a standby or in a read-only session',
            HINT = 'Call it on the primary, in a session that may write.';
    END IF;
    IF NOT pool_exists() THEN
        PERFORM pool_refuse_missing();
    END IF;
END
$$;

-- One try. The shard is NULL if the caller should commit, and try again in a moment.
CREATE FUNCTION snowflake_internal.pool_grant(held_shard integer, held_end_ms bigint, try integer,
        OUT shard integer, OUT start_ms bigint, OUT end_ms bigint, OUT layout text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    shortest_span_ms CONSTANT bigint := 100;
    longest_wait_ms CONSTANT bigint := 2500;
    last_try CONSTANT integer := 30;
    grid record;
    pool record;
    picked record;
    now_ms bigint;
    limit_ms bigint;
BEGIN
    PERFORM pool_check_request(held_shard, held_end_ms);
    -- First, so that the settings are not from before a snowflake_set_pool() that it waits for.
    LOCK pool_spans IN ROW EXCLUSIVE MODE;
    SELECT period_ms, fence_ms, history = pool_history(xmin) AS is_unbroken
    INTO pool FROM pool_settings;
    IF NOT FOUND THEN
        PERFORM pool_refuse_missing();
    END IF;
    now_ms := pool_clock();
    IF NOT pool.is_unbroken THEN
        -- What is published now stays so, and the server may use every other shard.
        IF NOT pool_is_whole() THEN
            PERFORM pool_refuse_missing();
        END IF;
        IF pool_fence(now_ms + pool.period_ms) THEN
            PERFORM pool_publish(pooled_shards(), '{}', NULL);
        END IF;
        RETURN;
    END IF;

    grid := pool_grid();
    IF now_ms < grid.epoch_ms THEN
        PERFORM pool_refuse_clock(now_ms, grid.epoch_ms);
    END IF;
    picked := pool_pick(held_shard, held_end_ms, now_ms, pool.period_ms);
    start_ms := pool_next_tick(
        greatest(now_ms - grid.tick_ms + 1, picked.end_ms, held_end_ms, pool.fence_ms),
        grid.epoch_ms, grid.tick_ms);
    limit_ms := least(grid.end_ms, pool_next_tick(now_ms + pool.period_ms - grid.tick_ms + 1,
                                                  grid.epoch_ms, grid.tick_ms));
    IF start_ms >= grid.end_ms THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the layout''s time is used up at %s', pool_time(grid.end_ms)),
            HINT = 'If the clock is wrong, correct it. If not, new IDs need a layout that lasts '
                   'longer.';
    END IF;

    IF limit_ms >= least(start_ms + shortest_span_ms, grid.end_ms) THEN
        SELECT pool_next_tick(claim.start_ms, grid.epoch_ms, grid.tick_ms), claim.end_ms
        INTO start_ms, end_ms FROM pool_claim(picked.shard, start_ms, limit_ms) claim;
    END IF;
    IF start_ms < end_ms THEN
        UPDATE pool_spans s
        SET start_ms = pool_grant.start_ms, end_ms = pool_grant.end_ms, reserved_ms = now_ms,
            renewed_from_ms = CASE s.shard WHEN held_shard THEN held_end_ms END,
            holder = concat_ws(' ', session_user, nullif(current_setting('application_name'), ''))
        WHERE s.shard = picked.shard;
        shard := picked.shard;
        layout := grid.layout;
    ELSIF try >= last_try OR start_ms - coalesce(end_ms, limit_ms) > longest_wait_ms THEN
        IF end_ms < limit_ms THEN
            RAISE SQLSTATE '55S03' USING
                MESSAGE = format('the lease on shard %s does not reach %s', picked.shard,
                                 pool_time(start_ms)),
                HINT = 'snowflake_check() says whether the registry can be reached.';
        END IF;
        PERFORM pool_refuse_clock(now_ms, start_ms + shortest_span_ms - pool.period_ms);
    END IF;
END
$$;

-- With a SET clause it could not commit, so every name in it is qualified.
CREATE PROCEDURE @extschema@.snowflake_reserve(INOUT shard integer DEFAULT NULL,
        INOUT start_ms bigint DEFAULT NULL, INOUT end_ms bigint DEFAULT NULL,
        INOUT now_ms bigint DEFAULT NULL, INOUT layout text DEFAULT NULL)
    LANGUAGE plpgsql
AS $$
DECLARE
    span record;
BEGIN
    FOR try IN 1 .. 1000 LOOP
        COMMIT;  -- fails inside a transaction, whose rollback would take the grant back
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = on;
        span := snowflake_internal.pool_grant(shard, end_ms, try);
        COMMIT;
        EXIT WHEN span.shard IS NOT NULL;
        PERFORM pg_catalog.pg_sleep(0.1::double precision);
    END LOOP;
    ASSERT span.shard IS NOT NULL, 'the pool''s history keeps changing';
    PERFORM snowflake_internal.pool_confirm();
    shard := span.shard;
    start_ms := span.start_ms;
    end_ms := span.end_ms;
    now_ms := snowflake_internal.pool_ms(pg_catalog.clock_timestamp());
    layout := span.layout;
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_reserve(integer, bigint, bigint, bigint, text)
    IS 'reserve a shard of the pool for a span of time, or renew one';
REVOKE ALL ON PROCEDURE @extschema@.snowflake_reserve(integer, bigint, bigint, bigint, text)
    FROM PUBLIC;

CREATE FUNCTION snowflake_internal.pool_may_reserve(caller name) RETURNS boolean
    LANGUAGE sql STABLE STRICT
    RETURN pg_catalog.has_function_privilege(caller,
        '@extschema@.snowflake_reserve(integer, bigint, bigint, bigint, text)'::regprocedure::oid,
        'EXECUTE');
