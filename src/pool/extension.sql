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
-- Unless it is empty, it still starts on a tick.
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

-- fence.sql says what these hold. Any role may dump a database, and its owner may restore it. That
-- gives the owner no pool, as only a superuser can write the record.
-- Since 1.3.
CREATE SEQUENCE snowflake_internal.pool_reach MINVALUE 0;
CREATE SEQUENCE snowflake_internal.pool_mark MINVALUE 0;
GRANT SELECT ON snowflake_internal.pool_reach, snowflake_internal.pool_mark TO PUBLIC;
GRANT UPDATE ON snowflake_internal.pool_reach, snowflake_internal.pool_mark TO pg_database_owner;

SELECT pg_extension_config_dump('snowflake_internal.pool_reach'::regclass, ''::text);
SELECT pg_extension_config_dump('snowflake_internal.pool_mark'::regclass, ''::text);

-- The record is the body of the function pool_record(), which is not a member of the extension and so
-- is dumped. It has the fields of a note (extension_notes.sql), with the period as the second. A fifth
-- repeats the shards as a multirange, which is quicker for a grant to read.
CREATE FUNCTION snowflake_internal.pool_recorded_note() RETURNS text
    LANGUAGE sql STABLE
    RETURN pg_catalog.split_part(pg_catalog.pg_get_functiondef(
        pg_catalog.to_regproc('snowflake_internal.pool_record')::oid), '''', 2);

-- The pool's shards and period. The period is NULL if no pool has been set.
CREATE FUNCTION snowflake_internal.pool_definition(OUT shards int4multirange, OUT period_ms bigint)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    note CONSTANT text := pool_recorded_note();
BEGIN
    shards := coalesce(split_part(note, ' ', 5), '{}')::int4multirange;
    period_ms := split_part(note, ' ', 2)::bigint;
    IF note IS NOT NULL THEN
        RETURN;
    ELSIF pool_has_logged_tables() AND pool_is_whole() THEN
        period_ms := (SELECT s.period_ms FROM pool_settings s);
        shards := (SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}')
                   FROM pool_spans WHERE is_pooled);
        -- A subscriber's rows may be its publisher's.
        IF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = to_regclass('pool_spans')) THEN
            shards := shards * pool_noted_shards(pool_announced_list());
        END IF;
    END IF;
END
$$;

-- Citus must not copy the record, as each node has its own pool.
CREATE FUNCTION snowflake_internal.pool_write_record(shards int4multirange, period_ms bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET citus.enable_ddl_propagation = off SET client_min_messages = warning
AS $$
BEGIN
    -- The record forgets the spans that have ended. An empty claim moves the horizon past them, in
    -- case the clock goes back.
    PERFORM pool_claim(0, now_ms, now_ms) FROM pool_clock() now_ms WHERE horizon_ms() > 0;
    DROP FUNCTION IF EXISTS snowflake_internal.pool_record();
    EXECUTE format('CREATE FUNCTION snowflake_internal.pool_record() RETURNS text LANGUAGE sql AS %L',
                   format('SELECT %L', concat_ws(' ', pool_note(shards, period_ms), shards)));
    -- It must not be in the way of DROP EXTENSION once the tables are gone.
    IF isempty(shards) THEN
        ALTER FUNCTION snowflake_internal.pool_record() DEPENDS ON EXTENSION snowflake;
    END IF;
END
$$;

-- Refuses shards that this database cannot pool, and takes the turn to change the server's pools.
CREATE FUNCTION snowflake_internal.pool_admit(shards int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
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
    PERFORM pool_announce(shard_list(shards));
END
$$;

-- Keeps the server off the shards, and off the last spans of those that were removed. No span that
-- the notes know of is believed to end after limit_ms, unless that is NULL.
CREATE FUNCTION snowflake_internal.pool_keep_server_off(shards int4multirange, removed int4multirange,
        removed_end_ms bigint, limit_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    PERFORM pool_admit(shards);
    PERFORM pool_exchange_notes(shards, removed, limit_ms);
    IF isempty(shards) THEN
        EXECUTE format('ALTER DATABASE %I RESET snowflake_pool.shards', current_database());
    ELSIF pool_announced_list() IS DISTINCT FROM show_shards(shards) THEN
        EXECUTE format('ALTER DATABASE %I SET snowflake_pool.shards = %L', current_database(),
                       show_shards(shards));
    END IF;
END
$$;

-- Whether the other databases know of the pool, and no note is left to inherit or to remove.
CREATE FUNCTION snowflake_internal.pool_is_settled(shards int4multirange) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN pool_announced_list() IS NOT DISTINCT FROM show_shards(shards)
       AND NOT EXISTS (SELECT FROM pool_read_notes(NULL)
                       WHERE NOT is_kept OR is_own AND isempty(pooled));
END
$$;

REVOKE ALL ON FUNCTION snowflake_internal.pool_clock(),
    snowflake_internal.pool_claim(integer, bigint, bigint), snowflake_internal.pool_announce(text)
    FROM PUBLIC;
