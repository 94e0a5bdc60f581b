-- Sets of shards, and those that this server has.

CREATE FUNCTION snowflake_internal.parse_shards(list text) RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_parse_shards' LANGUAGE c STABLE PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.show_shards(shards int4multirange) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(concat_ws('-', lower(run), nullif(upper(run) - 1, lower(run))), ',')
    FROM unnest(shards) run
$$;

-- As snowflake.shards takes it.
CREATE FUNCTION snowflake_internal.shard_list(shards int4multirange) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS $$ SELECT coalesce(show_shards(shards), 'none') $$;

CREATE FUNCTION snowflake_internal.listed_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_listed_shards' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION @extschema@.snowflake_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_shards()
    IS 'the shards on which this server can make an ID now';

-- What snowflake.shard_id stands for in this connection.
CREATE FUNCTION snowflake_internal.default_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_default_shards' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.ownership(OUT list int4multirange, OUT received int4multirange,
        OUT handed_over int4multirange, OUT owned int4multirange, OUT is_leased boolean,
        OUT is_auto boolean)
    AS 'MODULE_PATHNAME', 'snowflake_ownership' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.revoke_windows() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_revoke_windows' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.other_databases() RETURNS oid[]
    AS 'MODULE_PATHNAME', 'snowflake_other_databases' LANGUAGE c VOLATILE PARALLEL UNSAFE;
