-- What the pool needs of its edition. The portable edition has functions of the same names.

-- end_ms is the first time that no ID can hold.
CREATE FUNCTION snowflake_internal.pool_grid(OUT layout text, OUT epoch_ms bigint,
        OUT tick_ms bigint, OUT end_ms bigint)
    AS 'MODULE_PATHNAME', 'snowflake_pool_grid' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- Refuses a clock that has jumped ahead.
CREATE FUNCTION snowflake_internal.pool_clock() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_pool_clock' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The shards that this database's pool may have.
CREATE FUNCTION snowflake_internal.pool_own_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_pool_own_shards' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- Cuts a span down to what the server has not used and holds a lease for, and takes that from it.
CREATE FUNCTION snowflake_internal.pool_claim(shard integer, INOUT start_ms bigint,
        INOUT end_ms bigint)
    AS 'MODULE_PATHNAME', 'snowflake_pool_claim' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- Refuses if the last commit's wait for the synchronous standbys was cut short.
CREATE FUNCTION snowflake_internal.pool_confirm() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_pool_confirm' LANGUAGE c VOLATILE PARALLEL UNSAFE
    SET synchronous_commit = on;

-- Refuses shards that another database has pooled, and has every connection read the pools anew
-- after the commit.
CREATE FUNCTION snowflake_internal.pool_announce(shards text) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_pool_announce' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- Spans outlive a shard's time in the pool, the server's memory, and even their database. So each
-- pool has a note among the settings of all roles, which stays when the database is dropped:
--
--     snowflake_pool.note_<database's oid> = '<pooled> <reach_ms> <removed> <removed_end_ms>'
--
-- No span on the pooled shards ends more than reach_ms after the clock. This gives the latest
-- notes, each after the oid and whether that database still answers for it.
CREATE FUNCTION snowflake_internal.pool_notes() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_pool_notes' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- Takes on spans that this database's tables do not know of, which end by until_ms.
CREATE FUNCTION snowflake_internal.pool_inherit(shards int4multirange, until_ms bigint,
        now_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    pooled int4multirange := pooled_shards();
BEGIN
    IF until_ms <= now_ms THEN
        RETURN;
    END IF;
    -- Grants go on behind a fence, but only if it is within the period.
    UPDATE pool_settings SET fence_ms = greatest(fence_ms, until_ms)
    WHERE shards && pooled AND until_ms <= now_ms + period_ms;
    IF FOUND THEN
        shards := shards - pooled;
    END IF;
    INSERT INTO pool_spans AS kept (shard, is_pooled, end_ms)
        SELECT generate_series(lower(run), upper(run) - 1), false, until_ms FROM unnest(shards) run
        ON CONFLICT (shard) DO UPDATE SET end_ms = until_ms WHERE kept.end_ms < until_ms;
END
$$;

-- Inherits what the notes say of the pool's shards, and all that no other database answers for.
-- Then writes this database's note. Citus must not copy it, as each node has its own.
CREATE FUNCTION snowflake_internal.pool_exchange_notes(shards int4multirange,
        removed int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET citus.enable_alter_role_set_propagation = off
AS $$
DECLARE
    now_ms bigint := pool_clock();
    here oid := (SELECT oid FROM pg_database WHERE datname = current_database());
    own_period_ms bigint := (SELECT period_ms FROM pool_settings);
    note record;
    own_note text;
BEGIN
    FOR note IN
        SELECT field[1]::oid AS database, field[2]::boolean AS is_kept,
               pool_parse_shards(field[3]) AS pooled, now_ms + field[4]::bigint AS pooled_end_ms,
               pool_parse_shards(field[5]) AS removed, field[6]::bigint AS removed_end_ms
        FROM unnest(pool_notes()) line, string_to_array(line, ' ') field
    LOOP
        IF note.database = here THEN
            -- A restore may have taken their rows. The limit lets forget_future have its way.
            PERFORM pool_inherit(note.pooled - shards - removed, note.pooled_end_ms, now_ms);
            PERFORM pool_inherit(note.removed - shards,
                                 least(note.removed_end_ms, now_ms + own_period_ms), now_ms);
        ELSIF note.is_kept THEN
            PERFORM pool_inherit(note.removed * shards, note.removed_end_ms, now_ms);
        ELSE
            PERFORM pool_inherit(note.pooled, note.pooled_end_ms, now_ms);
            PERFORM pool_inherit(note.removed, note.removed_end_ms, now_ms);
            EXECUTE format('ALTER ROLE ALL RESET snowflake_pool.note_%s', note.database);
        END IF;
    END LOOP;
    UPDATE pool_settings SET history = '' WHERE is_the_row;
    PERFORM pool_record_history();

    SELECT concat_ws(' ', pool_show_shards(shards),
        greatest(own_period_ms, (SELECT fence_ms FROM pool_settings) - now_ms,
                 max(end_ms) FILTER (WHERE is_pooled) - now_ms),
        pool_show_shards(coalesce(range_agg(int4range(shard, shard + 1))
                                      FILTER (WHERE NOT is_pooled), '{}')),
        coalesce(max(end_ms) FILTER (WHERE NOT is_pooled), 0))
    INTO own_note FROM pool_spans WHERE end_ms > now_ms;
    IF own_note LIKE 'none % none 0' THEN
        EXECUTE format('ALTER ROLE ALL RESET snowflake_pool.note_%s', here);
    ELSE
        EXECUTE format('ALTER ROLE ALL SET snowflake_pool.note_%s = %L', here, own_note);
    END IF;
END
$$;

-- Keeps the server off the shards. The database's setting is for the other databases, which cannot
-- read its tables.
CREATE FUNCTION snowflake_internal.pool_publish(shards int4multirange, removed int4multirange,
        removed_end_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    list text := pool_show_shards(shards);
    taken text;
BEGIN
    SELECT lower(shards * int4multirange(own)) INTO taken
    FROM (SELECT current_setting('snowflake.shard_id')
          UNION ALL
          SELECT substring(setting FROM '(?i)^snowflake\.shard_id=(.*)')
          FROM pg_db_role_setting, unnest(setconfig) setting) defaults(shard_id),
         regexp_match(shard_id, '^\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?$') ends,
         int4range(ends[1]::integer, greatest(ends[1]::integer, ends[2]::integer), '[]') own
    WHERE ends IS NOT NULL AND own && shards;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s cannot be in the pool, as it is a snowflake.shard_id', taken),
            DETAIL = 'No database of this server makes IDs on a shard of the pool.',
            HINT = 'Leave it out of the pool, or change the setting of the server, database or role.';
    END IF;

    PERFORM pool_announce(list);
    PERFORM pool_exchange_notes(shards, removed);
    IF isempty(shards) THEN
        EXECUTE format('ALTER DATABASE %I RESET snowflake_pool.shards', current_database());
    ELSIF NOT EXISTS (SELECT FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
                      WHERE datname = current_database() AND setrole = 0
                        AND 'snowflake_pool.shards=' || list = ANY (setconfig)) THEN
        EXECUTE format('ALTER DATABASE %I SET snowflake_pool.shards = %L', current_database(), list);
    END IF;
END
$$;

REVOKE ALL ON FUNCTION snowflake_internal.pool_clock(),
    snowflake_internal.pool_claim(integer, bigint, bigint), snowflake_internal.pool_announce(text),
    snowflake_internal.pool_inherit(int4multirange, bigint, bigint),
    snowflake_internal.pool_exchange_notes(int4multirange, int4multirange),
    snowflake_internal.pool_publish(int4multirange, int4multirange, bigint) FROM PUBLIC;
