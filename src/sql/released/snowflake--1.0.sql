\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Layouts

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_layout_in(cstring) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_in(cstring) IS 'internal: I/O';

CREATE FUNCTION snowflake_layout_out(snowflake_layout) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_out(snowflake_layout) IS 'internal: I/O';

CREATE FUNCTION snowflake_layout_recv(internal) RETURNS snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_recv(internal) IS 'internal: I/O';

CREATE FUNCTION snowflake_layout_send(snowflake_layout) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_send(snowflake_layout) IS 'internal: I/O';

CREATE TYPE snowflake_layout (
    INPUT = snowflake_layout_in, OUTPUT = snowflake_layout_out,
    RECEIVE = snowflake_layout_recv, SEND = snowflake_layout_send,
    INTERNALLENGTH = 16, ALIGNMENT = double);
COMMENT ON TYPE snowflake_layout IS 'the field widths, tick and epoch of a Snowflake ID';

CREATE FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout)
    IS 'internal: implementation of = operator';

CREATE FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout)
    IS 'internal: implementation of <> operator';

CREATE FUNCTION snowflake_layout_hash(snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_hash(snowflake_layout) IS 'internal: hash';

CREATE OPERATOR = (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES);
CREATE OPERATOR <> (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =, FUNCTION 1 snowflake_layout_hash(snowflake_layout);

CREATE FUNCTION snowflake_layout_info(layout snowflake_layout,
        OUT shards bigint, OUT ids_per_second bigint, OUT ends_at timestamptz)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_layout_info(snowflake_layout)
    IS 'a layout''s shard count, ceiling for each shard, and end';

CREATE FUNCTION snowflake_presets() RETURNS TABLE (name text, layout snowflake_layout)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION snowflake_presets() IS 'internal: use the view snowflake_layouts';

CREATE VIEW snowflake_layouts AS
    SELECT * FROM snowflake_presets() p, snowflake_layout_info(p.layout);
COMMENT ON VIEW snowflake_layouts IS 'the preset layouts';

CREATE FUNCTION snowflake_current_layout() RETURNS snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_current_layout() IS 'this database''s layout';

CREATE FUNCTION snowflake_set_layout(layout snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_set_layout(snowflake_layout)
    IS 'choose this database''s layout, before its first ID';

-- Making IDs

-- Only the second is dumped. A restore sets it to whatever the dump holds, and the first keeps
-- that from lowering the horizon of a database that is in use.
CREATE SEQUENCE snowflake_horizon MINVALUE 0;
COMMENT ON SEQUENCE snowflake_horizon IS 'a Unix time in ms that every ID made here is below';
CREATE SEQUENCE snowflake_dumped_horizon MINVALUE 0 MAXVALUE 9000000000000;
COMMENT ON SEQUENCE snowflake_dumped_horizon IS 'the copy of snowflake_horizon that pg_dump takes';
SELECT pg_extension_config_dump('snowflake_dumped_horizon', '');

CREATE SEQUENCE snowflake_layout_in_use MINVALUE 0;
COMMENT ON SEQUENCE snowflake_layout_in_use IS 'a hash of the layout that IDs were made in';

CREATE FUNCTION snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_nextval() IS 'next ID for snowflake.shard_id';

CREATE FUNCTION snowflake_nextval(shard bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_nextval(bigint) IS 'next ID for the shard';

CREATE FUNCTION snowflake_nextval_batch(count bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_nextval_batch(bigint) IS 'ascending IDs for snowflake.shard_id';

CREATE FUNCTION snowflake_nextval_batch(count bigint, shard bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_nextval_batch(bigint, bigint) IS 'ascending IDs for the shard';

CREATE FUNCTION snowflake_lastval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_lastval() IS 'this connection''s last ID';

CREATE FUNCTION snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_advance(bigint)
    IS 'make every later ID in this database larger than this one';

CREATE FUNCTION snowflake_reset_horizon() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_reset_horizon()
    IS 'forget what was issued, after a clock that was far ahead';

-- Reading IDs

CREATE FUNCTION snowflake_decode(id bigint,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'an ID''s fields';

CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout)
    IS 'an ID''s fields, in the given layout';

CREATE FUNCTION snowflake_timestamp(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint) IS 'an ID''s time';

CREATE FUNCTION snowflake_timestamp(id bigint, layout snowflake_layout) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_timestamp(bigint, snowflake_layout)
    IS 'an ID''s time, in the given layout';

CREATE FUNCTION snowflake_shard(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard(bigint) IS 'an ID''s shard';

CREATE FUNCTION snowflake_shard(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard(bigint, snowflake_layout)
    IS 'an ID''s shard, in the given layout';

CREATE FUNCTION snowflake_sequence(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint) IS 'an ID''s sequence';

CREATE FUNCTION snowflake_sequence(id bigint, layout snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_sequence(bigint, snowflake_layout)
    IS 'an ID''s sequence, in the given layout';

CREATE FUNCTION snowflake_compose(created_at timestamptz, shard bigint, sequence bigint)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, bigint, bigint) IS 'the ID with these fields';

CREATE FUNCTION snowflake_compose(created_at timestamptz, shard bigint, sequence bigint, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_compose(timestamptz, bigint, bigint, snowflake_layout)
    IS 'the ID with these fields, in the given layout';

CREATE FUNCTION snowflake_first_id(since timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_first_id(timestamptz) IS 'the smallest ID at or after a time';

CREATE FUNCTION snowflake_first_id(since timestamptz, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_first_id(timestamptz, snowflake_layout)
    IS 'the smallest ID at or after a time, in the given layout';

CREATE FUNCTION snowflake_range_first(since timestamptz, until timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_range_first(timestamptz, timestamptz)
    IS 'internal: lower bound of snowflake_between';

CREATE FUNCTION snowflake_range_first(since timestamptz, until timestamptz, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_range_first(timestamptz, timestamptz, snowflake_layout)
    IS 'internal: lower bound of snowflake_between, in the given layout';

CREATE FUNCTION snowflake_range_last(since timestamptz, until timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_range_last(timestamptz, timestamptz)
    IS 'internal: upper bound of snowflake_between';

CREATE FUNCTION snowflake_range_last(since timestamptz, until timestamptz, layout snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_range_last(timestamptz, timestamptz, snowflake_layout)
    IS 'internal: upper bound of snowflake_between, in the given layout';

-- STRICT or a SET clause would stop these from being inlined, and so from using an index.
CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz)
    RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN id >= snowflake_range_first(since, until) AND id <= snowflake_range_last(since, until);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz)
    IS 'whether an ID''s time is at or after since, and before until';

CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz,
        layout snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= snowflake_range_first(since, until, layout)
       AND id <= snowflake_range_last(since, until, layout);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz, snowflake_layout)
    IS 'whether an ID''s time is at or after since, and before until, in the given layout';

-- Text forms

CREATE FUNCTION snowflake_to_base32(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base32(bigint) IS 'an ID as 13 characters of Crockford''s base32';

CREATE FUNCTION snowflake_from_base32(base32 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_base32(text) IS 'the inverse of snowflake_to_base32';

CREATE FUNCTION snowflake_to_base62(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_base62(bigint) IS 'an ID as 11 characters of base62';

CREATE FUNCTION snowflake_from_base62(base62 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_base62(text) IS 'the inverse of snowflake_to_base62';

CREATE FUNCTION snowflake_to_uuid(id bigint) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_uuid(bigint) IS 'an ID as a UUIDv7';

CREATE FUNCTION snowflake_to_uuid(id bigint, layout snowflake_layout) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_to_uuid(bigint, snowflake_layout)
    IS 'an ID as a UUIDv7, in the given layout';

CREATE FUNCTION snowflake_from_uuid(uuid uuid) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_uuid(uuid) IS 'the inverse of snowflake_to_uuid';

CREATE FUNCTION snowflake_from_uuid(uuid uuid, layout snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_from_uuid(uuid, snowflake_layout)
    IS 'the inverse of snowflake_to_uuid, in the given layout';

-- Routing

CREATE FUNCTION snowflake_shard_hash(id bigint, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard_hash(bigint, bigint)
    IS 'internal: support for snowflake_shard_ops';

CREATE OPERATOR CLASS snowflake_shard_ops FOR TYPE bigint USING hash AS
    OPERATOR 1 =, FUNCTION 1 hashint8(bigint), FUNCTION 2 snowflake_shard_hash(bigint, bigint);
COMMENT ON OPERATOR CLASS snowflake_shard_ops USING hash
    IS 'hash partitioning by the shard inside an ID';

-- The lease registry. Times are Unix ms.

CREATE TABLE snowflake_lease_holders (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    last_request bigint NOT NULL DEFAULT 0,
    end_ms bigint NOT NULL DEFAULT 0, -- of all its spans, so that a renewal writes one row
    heard_ms bigint NOT NULL DEFAULT 0,
    clock_offset_ms bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE snowflake_lease_holders IS 'internal: use the view snowflake_leases';
SELECT pg_extension_config_dump('snowflake_lease_holders', '');

CREATE TABLE snowflake_lease_shards (
    shard integer PRIMARY KEY,
    holder uuid,
    start_ms bigint NOT NULL -- of the holder's span, or with no holder, of the next one's
);
CREATE INDEX ON snowflake_lease_shards (holder);
COMMENT ON TABLE snowflake_lease_shards IS 'internal: use the view snowflake_leases';
SELECT pg_extension_config_dump('snowflake_lease_shards', '');

-- Not dumped: a restored registry must know that it is one.
CREATE TABLE snowflake_lease_fence (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    timeline text NOT NULL,
    fence_ms bigint NOT NULL
);
COMMENT ON TABLE snowflake_lease_fence IS 'internal: the time below which grants may have been lost';

CREATE VIEW snowflake_leases AS
    SELECT s.shard, h.name AS holder, h.id AS holder_id,
           to_timestamp(s.start_ms / 1000.0) AS span_start,
           to_timestamp(h.end_ms / 1000.0) AS span_end,
           to_timestamp(h.heard_ms / 1000.0) AS renewed_at,
           h.clock_offset_ms * interval '1 ms' AS clock_offset
    FROM snowflake_lease_shards s JOIN snowflake_lease_holders h ON h.id = s.holder;
COMMENT ON VIEW snowflake_leases IS 'on a registry: who holds which shard';

CREATE FUNCTION snowflake_lease_terms(period_ms bigint, position_ms bigint, OUT now_ms bigint,
        OUT silent_before_ms bigint, OUT latest_end_ms bigint, OUT granted_end_ms bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_lease_terms(bigint, bigint) IS 'internal: the rules of leases';

CREATE FUNCTION snowflake_lease_raise_fence(clock_ms bigint) RETURNS bigint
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
COMMENT ON FUNCTION snowflake_lease_raise_fence(bigint) IS 'internal: part of snowflake_lease';

-- The caller has locked its own row of snowflake_lease_holders.
CREATE FUNCTION snowflake_lease_reassign(me uuid, INOUT wanted int4multirange, pick_one boolean,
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
COMMENT ON FUNCTION snowflake_lease_reassign(uuid, int4multirange, boolean, bigint)
    IS 'internal: part of snowflake_lease';

-- Gives back the holder's shards that it no longer wants, renews the others, and grants what it
-- can of the rest. Returns every wanted shard, with held_by set where another holder has it.
CREATE FUNCTION snowflake_lease(holder_id uuid, holder_name text, request bigint,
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
COMMENT ON FUNCTION snowflake_lease(uuid, text, bigint, int4multirange, boolean, bigint, bigint,
        bigint)
    IS 'on a registry: lease shards to a server''s background worker';

-- Monitoring

CREATE FUNCTION snowflake_shard_stats()
    RETURNS TABLE (shard integer, issued bigint, sequence_waits bigint, clock_rollbacks bigint,
        largest_rollback interval, leased_until timestamptz, lease_losses bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION snowflake_shard_stats() IS 'internal: use the view snowflake_stats';

CREATE VIEW snowflake_stats AS SELECT * FROM snowflake_shard_stats();
COMMENT ON VIEW snowflake_stats IS 'counters for each shard that this server has used or leased';

CREATE FUNCTION snowflake_stats_reset() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION snowflake_stats_reset() IS 'zero the counters of snowflake_stats';

CREATE FUNCTION snowflake_check_server() RETURNS TABLE (name text, status text, detail text)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 4;
COMMENT ON FUNCTION snowflake_check_server() IS 'internal: part of snowflake_check';

CREATE FUNCTION snowflake_type_limit(type_id oid, type_modifier integer) RETURNS numeric
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE base(id, modifier) AS (
        VALUES (type_id, type_modifier)
        UNION ALL
        SELECT t.typbasetype, t.typtypmod FROM base JOIN pg_type t ON t.oid = id AND typtype = 'd')
    SELECT min(CASE
        WHEN id = 'smallint'::regtype THEN 32767
        WHEN id = 'integer'::regtype THEN 2147483647
        WHEN id = 'real'::regtype THEN 2.0 ^ 24
        WHEN id = 'double precision'::regtype THEN 2.0 ^ 53
        WHEN modifier < 0 THEN NULL
        WHEN id = 'numeric'::regtype THEN 10.0 ^ (((modifier - 4) >> 16) - ((modifier - 4) & 1023)) - 1
        WHEN id IN ('varchar'::regtype, 'bpchar'::regtype) THEN 10.0 ^ least(modifier - 4, 19) - 1
    END) FROM base;
END;
COMMENT ON FUNCTION snowflake_type_limit(oid, integer)
    IS 'internal: the largest ID that a narrow type holds exactly, or else null';

-- Follows foreign keys to any depth, and inheritance both ways.
CREATE FUNCTION snowflake_narrow_columns(key_table oid, key_column name)
    RETURNS TABLE (relation regclass, number smallint)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE linked(table_id, column_name) AS (
        VALUES (key_table, key_column)
        UNION
        SELECT next.* FROM linked JOIN pg_attribute a ON (a.attrelid, a.attname) = (table_id, column_name),
        LATERAL (
            SELECT r.attrelid, r.attname
            FROM pg_constraint c JOIN pg_attribute r
              ON (r.attrelid, r.attnum) = (c.conrelid, c.conkey[array_position(c.confkey, a.attnum)])
            WHERE c.contype = 'f' AND c.confrelid = table_id
            UNION ALL
            SELECT inhrelid, column_name FROM pg_inherits WHERE inhparent = table_id
            UNION ALL
            SELECT inhparent, column_name FROM pg_inherits WHERE inhrelid = table_id) next)
    SELECT a.attrelid, a.attnum
    FROM linked JOIN pg_attribute a ON (a.attrelid, a.attname) = (table_id, column_name)
    WHERE snowflake_type_limit(a.atttypid, a.atttypmod) < snowflake_first_id('infinity');
END;
COMMENT ON FUNCTION snowflake_narrow_columns(oid, name)
    IS 'internal: of a key and the columns that reference it, those too narrow for an ID';

CREATE FUNCTION snowflake_check() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 6 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT * FROM @extschema@.snowflake_check_server()
    UNION ALL
    SELECT 'columns', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce('too narrow for an ID: ' || string_agg(narrow, ', ' ORDER BY narrow),
                    'no column that takes IDs is too narrow')
    FROM (SELECT DISTINCT format('%s.%I (%s)', n.relation, c.attname,
                                 format_type(c.atttypid, c.atttypmod)) AS narrow
          FROM (-- Defaults that call the generator, and pass the ID to no other function of ours.
                SELECT d.classid, d.objid
                FROM pg_depend d
                JOIN pg_proc p ON (d.refclassid, d.refobjid) = ('pg_proc'::regclass, p.oid)
                WHERE d.classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
                GROUP BY 1, 2 HAVING bool_and(p.proname = 'snowflake_nextval')) uses
          CROSS JOIN LATERAL (
                SELECT adrelid, adnum FROM pg_attrdef
                WHERE (classid, objid) = ('pg_attrdef'::regclass, oid)
                UNION ALL
                SELECT attrelid, attnum FROM pg_attribute JOIN pg_class r ON r.oid = attrelid
                WHERE (classid, objid) = ('pg_type'::regclass, atttypid)
                  AND NOT atthasdef AND r.relkind IN ('r', 'p', 'f')) key
          JOIN pg_attribute k ON (k.attrelid, k.attnum) = (key.adrelid, key.adnum)
          CROSS JOIN @extschema@.snowflake_narrow_columns(k.attrelid, k.attname) n
          JOIN pg_attribute c ON (c.attrelid, c.attnum) = (n.relation, n.number)) found
    UNION ALL
    SELECT 'routing', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce('snowflake_shard_ops needs shard=13 sequence=10 lowest=sequence, and so does '
                    'not route by shard in: '
                    || string_agg(partrelid::regclass::text, ', ' ORDER BY partrelid),
                    'no table uses snowflake_shard_ops with a layout that it does not fit')
    FROM pg_partitioned_table
    WHERE EXISTS (SELECT FROM pg_opclass c
                  WHERE c.oid = ANY (partclass) AND c.opcname = 'snowflake_shard_ops')
      AND @extschema@.snowflake_current_layout()::text NOT LIKE '% shard=13 sequence=10 %=sequence'
$$;
COMMENT ON FUNCTION snowflake_check() IS 'whether this server and database are fit to make IDs';

-- Converting a key

CREATE FUNCTION snowflake_convert_views(key_table oid, key_column name)
    RETURNS TABLE (view regclass, depth integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE reads AS (
        SELECT r.ev_class AS reader, coalesce(e.typrelid, t.typrelid, d.refobjid) AS source,
               d.refobjsubid
        FROM pg_rewrite r
        JOIN pg_class c ON c.oid = r.ev_class AND c.relkind IN ('v', 'm')
        JOIN pg_depend d ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
        LEFT JOIN pg_type t ON (d.refclassid, d.refobjid) = ('pg_type'::regclass, t.oid)
        LEFT JOIN pg_type e ON e.oid = t.typelem
        WHERE d.refclassid IN ('pg_class'::regclass, 'pg_type'::regclass)
    ), dependent(id, level) AS (
        SELECT reader, 1
        FROM reads JOIN snowflake_narrow_columns(key_table, key_column)
          ON (source, refobjsubid) = (relation, number)
        UNION
        -- The limit ends a cycle, which rules can make.
        SELECT reader, level + 1 FROM dependent JOIN reads ON source = id AND reader <> id
        WHERE level < 1000)
    SELECT id, max(level) FROM dependent GROUP BY id;
END;
COMMENT ON FUNCTION snowflake_convert_views(oid, name)
    IS 'internal: the views that widening a key has to make anew';

CREATE FUNCTION snowflake_convert_obstacles(key_table oid, key_column name)
    RETURNS TABLE (code text, object text, reason text, way_forward text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    WITH narrow AS (
        SELECT a.*, pg_describe_object('pg_class'::regclass, attrelid, attnum) AS label
        FROM @extschema@.snowflake_narrow_columns(key_table, key_column) n
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (n.relation, n.number)
    ), views AS (
        SELECT view::oid FROM @extschema@.snowflake_convert_views(key_table, key_column)
    ), touched AS (
        SELECT c.*, pg_describe_object('pg_class'::regclass, c.oid, 0) AS label,
               c.oid IN (TABLE views) AS is_view
        FROM pg_class c WHERE c.oid IN (SELECT attrelid FROM narrow UNION TABLE views)
    ), dependents AS (
        SELECT d.*, n.label, n.attnum
        FROM narrow n JOIN pg_depend d
          ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
        UNION ALL
        SELECT d.*, v.label, 0
        FROM touched v JOIN pg_type t ON t.oid = v.reltype JOIN pg_depend d
          ON (d.refclassid, d.refobjid) IN (('pg_class'::regclass, v.oid),
                 ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray))
        WHERE v.is_view
        UNION ALL
        -- Dropping an identity drops its sequence.
        SELECT d.*, 'the sequence of an identity column', 0
        FROM pg_attribute k
        JOIN pg_depend s ON (s.classid, s.refclassid, s.refobjid, s.refobjsubid, s.deptype)
             = ('pg_class'::regclass, 'pg_class'::regclass, k.attrelid, k.attnum, 'i')
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = (s.classid, s.objid)
        WHERE (k.attrelid, k.attname) = (key_table, key_column))
    SELECT '42501', label, format('is owned by %s', relowner::regrole),
           'Run the conversion as a role that has the rights of every owner.'
    FROM touched WHERE NOT pg_has_role(relowner, 'USAGE')
    UNION ALL
    SELECT '0A000', label, 'is a partition key, whose type cannot change',
           'Create a table with a bigint key and the same partitions, and copy the rows into it.'
    FROM narrow JOIN pg_depend d ON (d.classid, d.objid, d.objsubid, d.refobjid, d.deptype)
         = ('pg_class'::regclass, attrelid, attnum, attrelid, 'i')
    UNION ALL
    SELECT '0A000', label, format('has type %s', format_type(atttypid, atttypmod)),
           'Change its type to bigint first.'
    FROM narrow WHERE atttypid NOT IN ('smallint'::regtype, 'integer'::regtype)
    UNION ALL
    SELECT '0A000', label, 'is inherited from more than one table',
           'Detach it with ALTER TABLE ... NO INHERIT, widen it, and attach it again afterwards.'
    FROM narrow WHERE attinhcount > 1
    UNION ALL
    SELECT '0A000', label, 'takes its column types from elsewhere',
           'Change the type in its composite type or on its foreign server, and then here.'
    FROM touched WHERE relkind = 'f' OR reloftype <> 0
    UNION ALL
    SELECT '0A000', label, 'has a security label or belongs to an extension',
           'Drop it, convert, and create it again.'
    FROM touched v
    WHERE is_view AND (
        EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass, v.oid))
        OR EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid, deptype) = ('pg_class'::regclass, v.oid, 'e')))
    UNION ALL
    SELECT '0A000', pg_describe_object('pg_class'::regclass, a.attrelid, a.attnum),
           format('stores rows of %s', c.label), 'Change its type, convert, and change it back.'
    FROM touched c JOIN pg_type t ON t.oid = c.reltype
    JOIN pg_attribute a ON a.atttypid IN (t.oid, t.typarray) AND NOT a.attisdropped
    JOIN pg_class holder ON holder.oid = a.attrelid AND holder.relkind IN ('r', 'p', 'm')
    WHERE holder.oid NOT IN (TABLE views)
    UNION ALL
    -- Whatever neither ALTER TABLE nor snowflake_convert_view_ddl carries over.
    SELECT '0A000', pg_describe_object(classid, objid, objsubid), format('depends on %s', label),
           'Drop it, convert, and create it again, all in one transaction.'
    FROM dependents d
    WHERE deptype <> 'i' AND NOT CASE classid
        WHEN 'pg_constraint'::regclass THEN attnum > 0
        WHEN 'pg_statistic_ext'::regclass THEN attnum > 0
        WHEN 'pg_class'::regclass THEN objid IN (TABLE views)
             OR (SELECT relkind IN ('i', 'I', 'S') FROM pg_class WHERE oid = objid)
        WHEN 'pg_attrdef'::regclass THEN deptype = 'a'
        WHEN 'pg_rewrite'::regclass THEN
             (SELECT ev_class FROM pg_rewrite WHERE oid = objid) IN (TABLE views)
        WHEN 'pg_trigger'::regclass THEN
             (SELECT tgrelid FROM pg_trigger WHERE oid = objid) IN (TABLE views)
        ELSE false END
$$;
COMMENT ON FUNCTION snowflake_convert_obstacles(oid, name)
    IS 'internal: what stands in the way of converting a key';

-- Step 1 creates the view. Step 2 is what may need the other views to exist.
CREATE FUNCTION snowflake_convert_view_ddl(view regclass)
    RETURNS TABLE (step integer, place bigint, statement text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    WITH v AS (
        SELECT *, CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
        FROM pg_class WHERE oid = view
    ), roles(id, name) AS (
        SELECT oid, quote_ident(rolname) FROM pg_roles UNION ALL SELECT 0, 'PUBLIC'
    ), -- What ALTER DEFAULT PRIVILEGES will put on the new view.
    unwanted AS (
        SELECT a.grantee FROM v, pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE d.defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
          AND d.defaclobjtype = 'r' AND d.defaclnamespace IN (0, v.relnamespace)
    ), acls(column_list, acl) AS (
        SELECT '', coalesce(relacl, acldefault('r', relowner)) FROM v
        WHERE relacl IS NOT NULL OR EXISTS (TABLE unwanted)
        UNION ALL
        SELECT format(' (%I)', attname), attacl FROM pg_attribute
        WHERE attrelid = view AND cardinality(attacl) > 0
    ), comments(target, note) AS (
        SELECT format('%s %s', kind, view), obj_description(view, 'pg_class') FROM v
        UNION ALL
        SELECT format('COLUMN %s.%I', view, attname), col_description(view, attnum)
        FROM pg_attribute WHERE attrelid = view AND attnum > 0
        UNION ALL
        SELECT format('INDEX %s', indexrelid::regclass), obj_description(indexrelid, 'pg_class')
        FROM pg_index WHERE indrelid = view
        UNION ALL
        SELECT format('TRIGGER %I ON %s', tgname, view), obj_description(oid, 'pg_trigger')
        FROM pg_trigger WHERE tgrelid = view
        UNION ALL
        SELECT format('RULE %I ON %s', rulename, view), obj_description(oid, 'pg_rewrite')
        FROM pg_rewrite WHERE ev_class = view)
    SELECT 1, 1, concat('CREATE ', kind, ' ', view,
               (SELECT format(' WITH (%s)',
                              string_agg(format('%I = %L', option_name, option_value), ', '))
                FROM pg_options_to_table(reloptions) HAVING count(*) > 0),
               (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace
                WHERE oid = reltablespace),
               ' AS', rtrim(pg_get_viewdef(view), ';'),
               CASE relkind WHEN 'm' THEN ' WITH NO DATA' END)
    FROM v
    UNION ALL
    SELECT 1, 2, format('ALTER %s %s OWNER TO %s', kind, view, relowner::regrole) FROM v
    UNION ALL
    SELECT 1, 3, format('REVOKE ALL ON %s FROM %s', view, string_agg(name, ', ' ORDER BY name))
    FROM roles WHERE id IN (TABLE unwanted UNION SELECT relowner FROM v)
    HAVING EXISTS (SELECT FROM acls WHERE column_list = '')
    UNION ALL
    SELECT 1, 3 + min(a.ordinality),
           format('GRANT %s ON %s TO %s%s',
                  string_agg(a.privilege_type || column_list, ', ' ORDER BY a.ordinality), view,
                  r.name, CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
    FROM acls CROSS JOIN aclexplode(acl) WITH ORDINALITY a JOIN roles r ON r.id = a.grantee
    GROUP BY column_list, r.name, a.is_grantable
    UNION ALL
    SELECT 2, 1, format('REFRESH %s %s', kind, view) FROM v WHERE relkind = 'm' AND relispopulated
    UNION ALL
    SELECT 2, 2, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = view
    UNION ALL
    SELECT 2, 2, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = view
    UNION ALL
    SELECT 2, 2, rtrim(pg_get_ruledef(oid), ';') FROM pg_rewrite
    WHERE ev_class = view AND rulename <> '_RETURN'
    UNION ALL
    SELECT 2, 2, format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', view, attname,
                        pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid = view
    UNION ALL
    SELECT 2, 3, format('COMMENT ON %s IS %L', target, note) FROM comments WHERE note IS NOT NULL
$$;
COMMENT ON FUNCTION snowflake_convert_view_ddl(regclass)
    IS 'internal: the statements that make a view anew';

-- Returns the statement, if one is needed, after which new IDs are above the rows' keys.
CREATE FUNCTION snowflake_convert_clearance(key_table regclass, key_column name) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    largest bigint;
    made_at timestamptz;
    recent CONSTANT bigint := @extschema@.snowflake_first_id(now() - interval '1 hour');
BEGIN
    PERFORM FROM pg_attribute WHERE (attrelid, attname) = (key_table, key_column)
        AND @extschema@.snowflake_type_limit(atttypid, atttypmod) < recent;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    EXECUTE format('SELECT max(%I) FROM %s', key_column, key_table) INTO largest;
    IF largest IS NULL OR largest < recent THEN
        RETURN NULL;
    END IF;
    IF largest >= @extschema@.snowflake_first_id(clock_timestamp() + interval '1 hour') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert %s.%I: its largest value, %s, is above the IDs that '
                             'this layout will make in the next hour',
                             key_table, key_column, largest),
            HINT = 'If the values are Snowflake IDs, set their layout first. For Instagram''s '
                   'function, that is snowflake_set_layout(''instagram'').';
    END IF;

    made_at := @extschema@.snowflake_timestamp(largest);
    IF has_function_privilege('@extschema@.snowflake_advance(bigint)', 'EXECUTE') THEN
        RETURN format('SELECT %s.snowflake_advance(%s)', '@extschema@', largest);
    ELSIF made_at > clock_timestamp() + interval '1 second' THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('cannot convert %s.%I: its largest value, %s, is from %s, which is '
                             'ahead of the clock', key_table, key_column, largest, made_at),
            HINT = 'Wait until then, or run the conversion with EXECUTE on snowflake_advance().';
    END IF;
    RETURN format('SELECT pg_catalog.pg_sleep_until(%L)', @extschema@.snowflake_timestamp(
        @extschema@.snowflake_first_id(made_at + interval '1 ms')));
END
$$;
COMMENT ON FUNCTION snowflake_convert_clearance(regclass, name)
    IS 'internal: part of snowflake_convert';

CREATE FUNCTION snowflake_convert_plan(key_table regclass, key_column name, shard bigint)
    RETURNS TABLE (statement text, rewrites_table boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    generator CONSTANT text := format('%s.snowflake_nextval', '@extschema@');
    new_default CONSTANT text := format('%s(%s)', generator, '(' || shard || ')::bigint');
    needs_default boolean;
    obstacle record;
    clearance text;
BEGIN
    SELECT * INTO obstacle FROM @extschema@.snowflake_convert_obstacles(key_table, key_column);
    IF FOUND THEN
        RAISE USING ERRCODE = obstacle.code, HINT = obstacle.way_forward,
            MESSAGE = format('cannot convert %s.%I: %s %s', key_table, key_column, obstacle.object,
                             obstacle.reason);
    END IF;
    needs_default := NOT EXISTS (
        SELECT FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE (attrelid, attname) = (key_table, key_column)
          AND pg_get_expr(adbin, adrelid) = new_default);
    IF needs_default THEN
        clearance := @extschema@.snowflake_convert_clearance(key_table, key_column);
    END IF;

    RETURN QUERY
    WITH RECURSIVE views AS (
        SELECT * FROM @extschema@.snowflake_convert_views(key_table, key_column)
    ), family(member) AS (
        VALUES (key_table::oid)
        UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
    ), steps(step, depth, place, ddl, rewrites) AS (
        SELECT 1, -depth, 0, format('DROP %sVIEW %s',
                                    CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, view), false
        FROM views JOIN pg_class ON oid = view
        UNION ALL
        -- From version 17, a partition's identity comes and goes with its parent's.
        SELECT 2, 0, 0, format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', member::regclass,
                               key_column), false
        FROM family JOIN pg_class ON oid = member
        JOIN pg_attribute ON (attrelid, attname) = (member, key_column)
        WHERE attidentity <> ''
          AND NOT (relispartition AND current_setting('server_version_num')::integer >= 170000)
        UNION ALL
        SELECT 3, (relation <> key_table)::integer, 0,
               format('ALTER TABLE %s %s', relation, string_agg(
                   format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY attnum)), true
        FROM @extschema@.snowflake_narrow_columns(key_table, key_column)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE attinhcount = 0 GROUP BY relation
        UNION ALL
        SELECT 4, 0, 0, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', key_table,
                               key_column, new_default), false
        WHERE needs_default
        UNION ALL
        SELECT 4 + d.step, depth, d.place, d.statement, d.statement LIKE 'REFRESH %'
        FROM views, @extschema@.snowflake_convert_view_ddl(view) d
        UNION ALL
        -- Last, because snowflake_advance cannot be rolled back.
        SELECT 7, 0, 0, clearance, false WHERE clearance IS NOT NULL)
    SELECT ddl, rewrites FROM steps ORDER BY step, depth, place, ddl COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowflake_convert_plan(regclass, name, bigint)
    IS 'internal: part of snowflake_convert';

CREATE FUNCTION snowflake_convert(table_name regclass, column_name name,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
    cause text;
    shards CONSTANT bigint := least(
        (@extschema@.snowflake_layout_info(@extschema@.snowflake_current_layout())).shards, 65536);
BEGIN
    SELECT * INTO key FROM pg_class c
    LEFT JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.oid, column_name) AND a.attnum > 0
    WHERE c.oid = table_name;
    IF num_nulls(table_name, column_name, dry_run) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'table_name, column_name and dry_run cannot be null',
            HINT = 'Call it as snowflake_convert(''photos'', ''id'').';
    ELSIF NOT FOUND OR key.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name),
            HINT = 'Name the table that holds the key.';
    ELSIF NOT pg_has_role(key.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', table_name),
            HINT = format('Run the conversion as %s.', key.relowner::regrole);
    ELSIF key.attnum IS NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, table_name),
            HINT = 'Give the name in its own letter case, without double quotes.';
    ELSIF key.atttypid NOT IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert %s.%I: it has type %s', table_name, column_name,
                             format_type(key.atttypid, key.atttypmod)),
            HINT = 'Change its type to bigint first.';
    ELSIF key.attgenerated <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s.%I: it is a generated column', table_name,
                             column_name),
            HINT = 'Run ALTER TABLE ... DROP EXPRESSION on it first.';
    ELSIF key.attinhcount > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s.%I: it is inherited', table_name, column_name),
            HINT = 'Convert the parent table.';
    ELSIF shard NOT BETWEEN 0 AND shards - 1 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('shard %s is out of range', shard),
            HINT = format('Use a shard from 0 to %s.', shards - 1);
    END IF;

    IF dry_run THEN
        RETURN QUERY SELECT * FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard);
        RETURN;
    END IF;
    -- A refusal or a second run takes no lock. The plan that is run is made under it.
    PERFORM FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    EXECUTE format('LOCK TABLE %s', table_name);
    FOR statement, rewrites_table IN
        SELECT * FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard)
    LOOP
        EXECUTE statement;
        RETURN NEXT;
    END LOOP;
EXCEPTION WHEN undefined_function OR datatype_mismatch THEN
    IF statement IS NULL THEN
        RAISE;
    END IF;
    GET STACKED DIAGNOSTICS cause = MESSAGE_TEXT;
    RAISE feature_not_supported USING
        MESSAGE = format('cannot convert %s.%I: %s', table_name, column_name, cause),
        DETAIL = format('This does not work with a bigint key: %s', statement),
        HINT = 'Nothing was changed. Make that object accept bigint, and convert again.';
END
$$;
COMMENT ON FUNCTION snowflake_convert(regclass, name, bigint, boolean)
    IS 'move a key to Snowflake IDs, and return the statements';

-- Privileges

REVOKE ALL ON FUNCTION snowflake_set_layout, snowflake_advance, snowflake_reset_horizon,
    snowflake_stats_reset, snowflake_lease, snowflake_lease_terms, snowflake_lease_raise_fence,
    snowflake_lease_reassign FROM PUBLIC;
GRANT SELECT ON snowflake_layouts, snowflake_stats, snowflake_leases TO PUBLIC;

-- Any role may dump a database, and its owner may restore it.
GRANT SELECT ON snowflake_horizon, snowflake_dumped_horizon, snowflake_layout_in_use,
    snowflake_lease_holders, snowflake_lease_shards TO PUBLIC;
GRANT UPDATE ON snowflake_dumped_horizon TO pg_database_owner;
GRANT INSERT ON snowflake_lease_holders, snowflake_lease_shards TO pg_database_owner;
