-- Granting spans. A shard's row holds the end of its last span, and the next starts there or later,
-- whoever asks. No span ends more than a period after the clock, which bounds those that are lost.
--
-- Most grants come on a new connection, which has to plan each statement that it reaches. So the rare
-- cases are in branches and functions of their own, and multiranges are used by their functions: to
-- choose among the operators called * or @> is slow.

CREATE FUNCTION snowflake_internal.pool_refuse_clock(now_ms bigint, needed_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RAISE SQLSTATE '55S01' USING
        MESSAGE = format('the clock is %s too early for the next span',
                         (needed_ms - now_ms) * interval '1 ms'),
        DETAIL = format('The clock reads %s.', pool_time(now_ms)),
        HINT = 'Correct the server''s clock, or wait. If spans were granted under a wrong clock and '
               'you keep none of their IDs, call snowflake_set_pool() with forget_future => true.';
END
$$;

CREATE FUNCTION snowflake_internal.pool_refuse_missing() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    shards CONSTANT int4multirange := pooled_shards();
    hint CONSTANT text := 'Call snowflake_set_pool() with shards that no server uses, such as '
                          '''1000-1999''. If a restore is under way, wait for it instead.';
    message CONSTANT text := format('database "%s" has no pool of shards', current_database());
BEGIN
    IF isempty(shards) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = message, HINT = hint;
    END IF;
    RAISE object_not_in_prerequisite_state USING MESSAGE = message, HINT = hint,
        DETAIL = format('Its schema names shards %s, but may have been copied from another database.',
                        show_shards(shards));
END
$$;

-- Says why no shard is free.
CREATE FUNCTION snowflake_internal.pool_refuse_full(shards int4multirange, period_ms bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    own CONSTANT int4multirange := shards * pool_own_shards();
    first_end_ms CONSTANT bigint := (SELECT min(end_ms) FROM pool_spans WHERE shard <@ own);
    now_ms CONSTANT bigint := pool_clock();
BEGIN
    IF first_end_ms IS NULL THEN
        PERFORM pool_require_own(shards);
        PERFORM pool_refuse_missing();
    ELSIF first_end_ms > now_ms + period_ms THEN
        PERFORM pool_refuse_clock(now_ms, first_end_ms);
    END IF;
    RAISE SQLSTATE '55S03' USING
        MESSAGE = 'the pool of shards is full',
        DETAIL = format('Shards %s are all reserved. A process keeps its shard for up to %s after '
                        'it ends.', show_shards(own), period_ms * interval '1 ms'),
        HINT = 'Widen the pool with snowflake_set_pool().';
END
$$;

-- How many of the shards are in grants that have not ended. A grant locks its row FOR UPDATE, which
-- alone conflicts with FOR KEY SHARE. The row of a shard that is leaving the pool does not count.
CREATE FUNCTION snowflake_internal.pool_count_granting(shards integer[], OUT granting bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    granting := (SELECT count(*) FROM pool_spans WHERE shard = ANY (shards))
              - (SELECT count(*) FROM (SELECT FROM pool_spans WHERE shard = ANY (shards)
                                       FOR KEY SHARE SKIP LOCKED) unlocked);
    RAISE SQLSTATE '55S99';  -- gives the locks back
EXCEPTION WHEN SQLSTATE '55S99' THEN
END
$$;

-- Locks the row of a free shard, and gives NULL if there is none. While a synchronous standby is missing,
-- a grant's commit waits even after its caller has gone. So all newcomers together get a few at a time.
CREATE FUNCTION snowflake_internal.pool_pick_free(now_ms bigint, OUT shard integer, OUT end_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    most_newcomers CONSTANT integer := 8;
    shards CONSTANT int4multirange := multirange_intersect((pool_definition()).shards, pool_own_shards());
    skipped integer[];
BEGIN
    SELECT s.shard, s.end_ms INTO shard, end_ms FROM pool_spans s
    WHERE s.end_ms <= now_ms AND s.is_pooled AND multirange_contains_elem(shards, s.shard)
    ORDER BY s.shard LIMIT 1 FOR UPDATE SKIP LOCKED;
    skipped := ARRAY(SELECT s.shard FROM pool_spans s
                     WHERE s.end_ms <= now_ms AND s.is_pooled AND s.shard < pool_pick_free.shard);
    IF cardinality(skipped) >= most_newcomers THEN
        IF pool_count_granting(skipped) >= most_newcomers THEN
            RAISE lock_not_available;
        END IF;
    END IF;
END
$$;

-- Locks a shard's row: the caller's own if no one else has had a later span on it, or else a free
-- one. The caller may know of grants that are lost, or have missed the reply to its last request.
-- A held shard must be in the record, which a renewal then need not read again.
-- The shard is NULL if none is free. Otherwise the reach now covers any span that the caller grants.
-- That caller can be a grant of 1.2, which has waited for the update's lock.
CREATE FUNCTION snowflake_internal.pool_pick(held_shard integer, held_end_ms bigint, now_ms bigint,
        period_ms bigint, OUT shard integer, OUT end_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    free record;
BEGIN
    IF held_shard IS NOT NULL AND multirange_contains_elem(pool_own_shards(), held_shard) THEN
        SELECT s.shard, CASE WHEN is_pooled AND (s.end_ms <= held_end_ms OR renewed_from_ms = held_end_ms)
                             THEN s.end_ms END
        INTO shard, end_ms FROM pool_spans s WHERE s.shard = held_shard FOR UPDATE SKIP LOCKED;
    END IF;
    IF end_ms IS NULL THEN
        IF shard IS NULL AND held_shard IS NOT NULL AND pool_count_granting(ARRAY[held_shard]) > 0 THEN
            RAISE lock_not_available;  -- a holder gets one grant at a time
        END IF;
        free := pool_pick_free(now_ms);
        shard := free.shard;
        end_ms := free.end_ms;
        IF shard IS NULL THEN
            RETURN;
        END IF;
    END IF;
    PERFORM pool_extend_reach(now_ms + period_ms);
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_pick(integer, bigint, bigint, bigint) FROM PUBLIC;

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
    IF (held_shard IS NULL) <> (held_end_ms IS NULL) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'shard and end_ms must be passed together',
            HINT = 'Pass both as the last call returned them, or neither.';
    ELSIF held_end_ms NOT BETWEEN -100000000000000 AND 10000000000000000 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('end_ms %s is out of range', held_end_ms),
            HINT = 'Pass it as the last call returned it.';
    END IF;
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute snowflake_reserve() on a standby or in a read-only session',
            HINT = 'Call it on the primary, in a session that may write.';
    END IF;
END
$$;

-- For a grant that finds that the tables may not know of every span.
CREATE FUNCTION snowflake_internal.pool_resume() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    pool record;
    fingerprint bigint;
BEGIN
    PERFORM pool_lock_settings();
    pool := pool_definition();
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    IF NOT pool_was_set_here(fingerprint) THEN
        PERFORM pool_refuse_missing();
    ELSIF pool_valid_fence_ms(fingerprint) IS NOT NULL AND pool_is_whole() THEN
        RETURN;  -- another grant was first
    END IF;
    PERFORM pool_recover(pool.period_ms);
    PERFORM pool_keep_server_off(pool.shards, '{}', NULL, NULL);
    PERFORM pool_record_history();
END
$$;

-- For a try that has no span to give. It returns if a later one may. claimed_end_ms is NULL if the
-- span was too short to be claimed.
CREATE FUNCTION snowflake_internal.pool_refuse_span(shard integer, start_ms bigint, claimed_end_ms bigint,
        limit_ms bigint, now_ms bigint, needed_ms bigint, try integer) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    longest_wait_ms CONSTANT bigint := 2500;
    last_try CONSTANT integer := 30;
BEGIN
    IF start_ms >= (pool_grid()).end_ms THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the layout''s time is used up at %s', pool_time((pool_grid()).end_ms)),
            HINT = 'If the clock is wrong, correct it. If not, new IDs need a layout that lasts '
                   'longer.';
    ELSIF try < last_try AND start_ms - coalesce(claimed_end_ms, limit_ms) <= longest_wait_ms THEN
        RETURN;
    ELSIF claimed_end_ms < limit_ms THEN
        RAISE SQLSTATE '55S03' USING
            MESSAGE = format('the lease on shard %s does not reach %s', shard, pool_time(start_ms)),
            HINT = 'snowflake_check() says whether the registry can be reached.';
    END IF;
    PERFORM pool_refuse_clock(now_ms, needed_ms);
END
$$;

-- One try. The shard is NULL if the caller should commit, and try again in a moment. No lock is waited
-- for at length, so that a caller who has given up leaves no backend behind.
CREATE FUNCTION snowflake_internal.pool_grant(held_shard integer, held_end_ms bigint, try integer,
        OUT shard integer, OUT start_ms bigint, OUT end_ms bigint, OUT layout text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET lock_timeout = '100ms'
AS $$
DECLARE
    shortest_span_ms CONSTANT bigint := 100;
    pool record;
    fingerprint bigint;
    now_ms bigint;
    grid record;
    picked record;
    fence_ms bigint;
    limit_ms bigint;
    span record;
BEGIN
    PERFORM pool_check_request(held_shard, held_end_ms);
    pool := pool_definition();
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    IF fingerprint IS NULL OR NOT pool_exists() THEN
        PERFORM pool_refuse_missing();
    ELSIF pg_relation_is_publishable('pool_spans') THEN  -- as pool_has_logged_tables(), but quicker
        PERFORM pool_convert_logged_tables();
        RETURN;
    END IF;
    now_ms := pool_clock();
    -- Until the commit, the tables are neither truncated nor handed to another edition.
    LOCK pool_spans IN ROW EXCLUSIVE MODE;
    grid := pool_grid();
    IF now_ms < grid.epoch_ms THEN
        PERFORM pool_refuse_clock(now_ms, grid.epoch_ms);
    END IF;

    picked := pool_pick(CASE WHEN multirange_contains_elem(pool.shards, held_shard) THEN held_shard END,
                        held_end_ms, now_ms, pool.period_ms);
    -- Only now, since a change that has just committed may have added the shard, with a fence.
    fence_ms := pool_valid_fence_ms(fingerprint);
    IF picked.shard IS NULL OR fence_ms IS NULL THEN
        -- It looks again, since another caller may have repaired the tables after the first look.
        IF fence_ms IS NOT NULL AND pool_is_whole() AND (pool_pick_free(now_ms)).shard IS NULL THEN
            PERFORM pool_refuse_full(pool.shards, pool.period_ms);
        END IF;
        PERFORM pool_resume();
        RETURN;
    END IF;

    start_ms := pool_next_tick(
        greatest(now_ms - grid.tick_ms + 1, picked.end_ms, held_end_ms, fence_ms),
        grid.epoch_ms, grid.tick_ms);
    limit_ms := least(grid.end_ms,
                      now_ms + pool.period_ms - (now_ms + pool.period_ms - grid.epoch_ms) % grid.tick_ms);
    IF start_ms < grid.end_ms AND limit_ms >= least(start_ms + shortest_span_ms, grid.end_ms) THEN
        span := pool_claim(picked.shard, start_ms, limit_ms);
        start_ms := span.start_ms;
        end_ms := span.end_ms;
    END IF;
    IF start_ms < end_ms THEN
        UPDATE pool_spans s
        SET start_ms = pool_grant.start_ms, end_ms = pool_grant.end_ms, reserved_ms = now_ms,
            renewed_from_ms = CASE s.shard WHEN held_shard THEN held_end_ms END,
            holder = concat_ws(' ', session_user, nullif(current_setting('application_name'), ''))
        WHERE s.shard = picked.shard;
        shard := picked.shard;
        layout := grid.layout;
    ELSE
        PERFORM pool_refuse_span(picked.shard, start_ms, end_ms, limit_ms, now_ms,
                                 start_ms + shortest_span_ms - pool.period_ms, try);
    END IF;
EXCEPTION WHEN lock_not_available THEN
    IF try >= 10 THEN
        RAISE SQLSTATE '55S03' USING MESSAGE = 'the pool of shards is held up by another transaction',
            HINT = 'Try again. Look in pg_stat_activity for a transaction that is still open, or '
                   'that waits for a synchronous standby.';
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
        span := snowflake_internal.pool_grant(shard, end_ms, try);
        EXIT WHEN span.shard IS NOT NULL;
        SET LOCAL synchronous_commit = off;
        COMMIT;
        IF try OPERATOR(pg_catalog.=) 1000 THEN
            RAISE 'the pool''s tables keep being replaced';
        END IF;
        PERFORM pg_catalog.pg_sleep(0.1::double precision);
    END LOOP;
    -- Only a grant waits for the standbys, and that wait covers what earlier tries wrote.
    SET LOCAL synchronous_commit = on;
    COMMIT;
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
