-- The condition that a key is in a set of shards.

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
