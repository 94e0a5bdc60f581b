-- The lease registry. Times are Unix ms.

CREATE TABLE @extschema@.snowflake_lease_holders (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    last_request bigint NOT NULL DEFAULT 0,
    end_ms bigint NOT NULL DEFAULT 0, -- of all its spans, so that a renewal writes one row
    heard_ms bigint NOT NULL DEFAULT 0,
    clock_offset_ms bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE @extschema@.snowflake_lease_holders IS 'internal: use the view snowflake_leases';
SELECT pg_extension_config_dump('@extschema@.snowflake_lease_holders', '');

CREATE TABLE @extschema@.snowflake_lease_shards (
    shard integer PRIMARY KEY,
    holder uuid,
    start_ms bigint NOT NULL -- of the holder's span, or with no holder, of the next one's
);
CREATE INDEX ON @extschema@.snowflake_lease_shards (holder);
COMMENT ON TABLE @extschema@.snowflake_lease_shards IS 'internal: use the view snowflake_leases';
SELECT pg_extension_config_dump('@extschema@.snowflake_lease_shards', '');

-- Not dumped: a restored registry must know that it is one.
CREATE TABLE @extschema@.snowflake_lease_fence (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    timeline text NOT NULL,
    fence_ms bigint NOT NULL
);
COMMENT ON TABLE @extschema@.snowflake_lease_fence
    IS 'internal: the time below which grants may have been lost';

CREATE VIEW @extschema@.snowflake_leases AS
    SELECT s.shard, h.name AS holder, h.id AS holder_id,
           to_timestamp(s.start_ms / 1000.0) AS span_start,
           to_timestamp(h.end_ms / 1000.0) AS span_end,
           to_timestamp(h.heard_ms / 1000.0) AS renewed_at,
           h.clock_offset_ms * interval '1 ms' AS clock_offset
    FROM @extschema@.snowflake_lease_shards s JOIN @extschema@.snowflake_lease_holders h ON h.id = s.holder;
COMMENT ON VIEW @extschema@.snowflake_leases IS 'on a registry: who holds which shard';

CREATE FUNCTION @extschema@.snowflake_lease_terms(period_ms bigint, position_ms bigint,
        OUT now_ms bigint,
        OUT silent_before_ms bigint, OUT latest_end_ms bigint, OUT granted_end_ms bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_lease_terms(bigint, bigint)
    IS 'internal: the rules of leases';

CREATE FUNCTION @extschema@.snowflake_lease_raise_fence(clock_ms bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    this_timeline CONSTANT text := left(pg_walfile_name(pg_current_wal_lsn()), 8);
    fence bigint;
    known_ms bigint;
    terms record;
BEGIN
    SELECT fence_ms INTO fence FROM @extschema@.snowflake_lease_fence WHERE timeline = this_timeline;
    IF FOUND THEN
        RETURN fence;
    END IF;
    -- Only a registry that was neither promoted nor restored knows all that it ever granted.
    fence := 0;
    IF this_timeline <> '00000001' OR EXISTS (SELECT FROM @extschema@.snowflake_lease_shards) THEN
        terms := @extschema@.snowflake_lease_terms(0, 0);
        SELECT greatest(max(end_ms), clock_ms) INTO known_ms FROM @extschema@.snowflake_lease_holders;
        -- A fence is never lowered, so a clock that nobody bears out must not set one.
        IF terms.now_ms > known_ms + 3600000 THEN
            RAISE SQLSTATE '55S02' USING
                MESSAGE = format('the clock of the registry is %s s ahead of its holders',
                                 (terms.now_ms - known_ms) / 1000),
                HINT = 'Correct the clock that is wrong.';
        END IF;
        fence := terms.latest_end_ms;
    END IF;
    INSERT INTO @extschema@.snowflake_lease_fence AS f VALUES (true, this_timeline, fence)
    ON CONFLICT (one) DO UPDATE
    SET timeline = this_timeline,
        fence_ms = CASE f.timeline WHEN this_timeline THEN f.fence_ms
                                   ELSE greatest(f.fence_ms, fence) END
    RETURNING fence_ms INTO fence;
    RETURN fence;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_lease_raise_fence(bigint)
    IS 'internal: part of snowflake_lease';

-- The caller has locked its own row of snowflake_lease_holders.
CREATE FUNCTION @extschema@.snowflake_lease_reassign(me uuid, INOUT wanted int4multirange,
        pick_one boolean,
        issued_below_ms bigint)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    terms CONSTANT record := @extschema@.snowflake_lease_terms(0, 0);
    fence bigint;
BEGIN
    -- Shards change hands one request at a time. Plain renewals do not come here.
    SELECT fence_ms INTO fence FROM @extschema@.snowflake_lease_fence FOR UPDATE;

    -- After our clock has stepped back, silence counts from now.
    UPDATE @extschema@.snowflake_lease_holders SET heard_ms = terms.now_ms
    WHERE id IN (SELECT id FROM @extschema@.snowflake_lease_holders
                 WHERE heard_ms > terms.now_ms + 1000 FOR UPDATE SKIP LOCKED);

    IF pick_one THEN
        -- Ours, or else the one that can issue soonest. If all are busy, report them all.
        wanted := coalesce((
            SELECT int4multirange(int4range(n, n + 1))
            FROM unnest(wanted) w, generate_series(lower(w), upper(w) - 1) n
            LEFT JOIN @extschema@.snowflake_lease_shards s ON s.shard = n
            LEFT JOIN @extschema@.snowflake_lease_holders h ON h.id = s.holder
            WHERE s.holder IS NULL OR s.holder = me OR h.heard_ms < terms.silent_before_ms
            ORDER BY s.holder IS DISTINCT FROM me, greatest(terms.now_ms, s.start_ms, h.end_ms), n
            LIMIT 1), wanted);
    END IF;

    UPDATE @extschema@.snowflake_lease_shards s
    SET holder = NULL, start_ms = greatest(s.start_ms, least(issued_below_ms, h.end_ms))
    FROM @extschema@.snowflake_lease_holders h
    WHERE h.id = me AND s.holder = me AND NOT s.shard <@ wanted;

    -- A silent holder may be issuing still, so its successor starts where its span ends. One whose
    -- row is locked is renewing at this moment.
    WITH silent AS (
        DELETE FROM @extschema@.snowflake_lease_holders
        WHERE id IN (
            SELECT h.id FROM @extschema@.snowflake_lease_holders h
            WHERE h.id <> me AND h.heard_ms < terms.silent_before_ms
              AND EXISTS (SELECT FROM @extschema@.snowflake_lease_shards s
                          WHERE s.holder = h.id AND s.shard <@ wanted)
            FOR UPDATE SKIP LOCKED)
        RETURNING id, end_ms)
    UPDATE @extschema@.snowflake_lease_shards s
    SET holder = NULL, start_ms = greatest(s.start_ms, silent.end_ms)
    FROM silent WHERE s.holder = silent.id;

    INSERT INTO @extschema@.snowflake_lease_shards AS s
    SELECT n, me, fence FROM unnest(wanted) w, generate_series(lower(w), upper(w) - 1) n
    WHERE NOT EXISTS (SELECT FROM @extschema@.snowflake_lease_shards
                      WHERE shard = n AND holder IS NOT NULL)
    ON CONFLICT (shard) DO UPDATE SET holder = me, start_ms = greatest(s.start_ms, fence)
    WHERE s.holder IS NULL;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_lease_reassign(uuid, int4multirange, boolean, bigint)
    IS 'internal: part of snowflake_lease';

-- Gives back the holder's shards that it no longer wants, renews the others, and grants what it
-- can of the rest. Returns every wanted shard, with held_by set where another holder has it.
CREATE FUNCTION @extschema@.snowflake_lease(holder_id uuid, holder_name text, request bigint,
        wanted int4multirange, pick_one boolean, lease_period_ms bigint, clock_ms bigint,
        issued_below_ms bigint)
    RETURNS TABLE (first_shard integer, last_shard integer, span_start_ms bigint,
        span_end_ms bigint, fence bigint, offset_ms bigint, silent_ms bigint, held_by text)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    held int4multirange;
    position_ms bigint;
    terms record;
BEGIN
    IF NOT wanted <@ int4range(0, 65536) OR lease_period_ms NOT BETWEEN 1000 AND 3600000 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot lease shards %s for %s ms', wanted, lease_period_ms),
            HINT = 'Shards are from 0 to 65535, and a period is from one second to one hour.';
    END IF;
    -- A grant must not be reported before it is on disk.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    -- Locks the row, so that nobody succeeds this holder until it has its answer.
    INSERT INTO @extschema@.snowflake_lease_holders AS h (id, name, last_request)
    VALUES (holder_id, holder_name, request)
    ON CONFLICT (id) DO UPDATE SET name = holder_name, last_request = request
    WHERE h.last_request < request;
    IF NOT FOUND THEN
        -- It timed out and came late. It might give back a shard that is in use again.
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('lease request %s of %s is out of date', request, holder_name),
            HINT = 'Number a holder''s requests in ascending order.';
    END IF;
    fence := @extschema@.snowflake_lease_raise_fence(clock_ms);

    SELECT range_agg(int4range(shard, shard + 1)), max(start_ms) INTO held, position_ms
    FROM @extschema@.snowflake_lease_shards WHERE holder = holder_id;
    IF pick_one OR coalesce(held, '{}') <> wanted THEN
        wanted := @extschema@.snowflake_lease_reassign(holder_id, wanted, pick_one, issued_below_ms);
        SELECT max(start_ms) INTO position_ms
        FROM @extschema@.snowflake_lease_shards WHERE holder = holder_id;
    END IF;

    terms := @extschema@.snowflake_lease_terms(
        lease_period_ms, greatest(position_ms, fence, clock_ms, issued_below_ms));
    IF position_ms IS NULL THEN
        DELETE FROM @extschema@.snowflake_lease_holders WHERE id = holder_id;
    ELSE
        UPDATE @extschema@.snowflake_lease_holders
        SET end_ms = greatest(end_ms, terms.granted_end_ms), heard_ms = terms.now_ms,
            clock_offset_ms = clock_ms - terms.now_ms
        WHERE id = holder_id;
    END IF;

    RETURN QUERY
    SELECT lower(run), upper(run) - 1, g.start_ms, h.end_ms, fence, clock_ms - terms.now_ms,
           terms.now_ms - h.heard_ms, CASE WHEN h.id <> holder_id THEN h.name END
    FROM (SELECT s.holder, s.start_ms, range_agg(int4range(s.shard, s.shard + 1)) AS runs
          FROM unnest(wanted) w
          JOIN @extschema@.snowflake_lease_shards s ON s.shard >= lower(w) AND s.shard < upper(w)
          GROUP BY s.holder, s.start_ms) g
    JOIN @extschema@.snowflake_lease_holders h ON h.id = g.holder
    CROSS JOIN unnest(g.runs) run
    ORDER BY 1;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_lease(uuid, text, bigint, int4multirange, boolean,
        bigint, bigint,
        bigint)
    IS 'on a registry: lease shards to a server''s background worker';

REVOKE ALL ON FUNCTION @extschema@.snowflake_lease, @extschema@.snowflake_lease_terms,
        @extschema@.snowflake_lease_raise_fence, @extschema@.snowflake_lease_reassign FROM PUBLIC;
GRANT SELECT ON @extschema@.snowflake_leases, @extschema@.snowflake_lease_holders,
        @extschema@.snowflake_lease_shards TO PUBLIC;
GRANT INSERT ON @extschema@.snowflake_lease_holders,
        @extschema@.snowflake_lease_shards TO pg_database_owner;
