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

-- Keeps the server off the shards. The database's setting is for the other databases, which cannot
-- read its tables. The generator finds the ends of the removed shards in the tables by itself.
CREATE FUNCTION snowflake_internal.pool_publish(shards int4multirange, removed int4multirange,
        removed_end_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    list text := pool_show_shards(shards);
    taken text;
BEGIN
    SELECT shard_id INTO taken
    FROM (SELECT current_setting('snowflake.shard_id')
          UNION ALL
          SELECT substring(setting FROM '(?i)^snowflake\.shard_id=(.*)')
          FROM pg_db_role_setting, unnest(setconfig) setting) defaults(shard_id)
    WHERE substring(shard_id FROM '^\s*([0-9]{1,9})\s*$')::integer <@ shards;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s cannot be in the pool, as it is a snowflake.shard_id', taken),
            DETAIL = 'No database of this server makes IDs on a shard of the pool.',
            HINT = 'Leave it out of the pool, or change the setting of the server, database or role.';
    END IF;

    PERFORM pool_announce(list);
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
    snowflake_internal.pool_publish(int4multirange, int4multirange, bigint) FROM PUBLIC;
