-- Sets of shards, and the condition that a key is in one.

CREATE FUNCTION snowflake_internal.parse_shards(list text) RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_parse_shards' LANGUAGE c STABLE PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.show_shards(shards int4multirange) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(concat_ws('-', lower(run), nullif(upper(run) - 1, lower(run))), ',')
    FROM unnest(shards) run
$$;

CREATE FUNCTION snowflake_internal.listed_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME', 'snowflake_listed_shards' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION @extschema@.snowflake_shards() RETURNS int4multirange
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_shards()
    IS 'the shards on which this server can make an ID now';

CREATE FUNCTION snowflake_internal.shard_expression(key text) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_shard_expression' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- A publication's row filter takes nothing that an extension defines.
CREATE FUNCTION snowflake_internal.shard_filter(key text, shards int4multirange) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT format('(%s <@ %L::int8multirange)', shard_expression(key), shards)
$$;

CREATE FUNCTION @extschema@.snowflake_shard_filter(column_name name, shards text) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT shard_filter(format('%I', column_name), parse_shards(shards))
$$;
COMMENT ON FUNCTION @extschema@.snowflake_shard_filter(name, text)
    IS 'a condition, in built-in operators, that the column is in one of the shards';
