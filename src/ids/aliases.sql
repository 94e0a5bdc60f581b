-- What a body in quotes calls in place of the functions in the extension's schema. A layout is
-- text here, since its type is in that schema too.

CREATE FUNCTION snowflake_internal.extension_schema() RETURNS regnamespace
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
    AS $$SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'snowflake'$$;

CREATE FUNCTION snowflake_internal.current_layout() RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_current_layout()::text;

CREATE FUNCTION snowflake_internal.first_id(since timestamptz) RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_first_id(since);

-- The time in a key's bits, even if it is an old one.
CREATE FUNCTION snowflake_internal.time_of(id bigint) RETURNS timestamptz
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_timestamp(id, @extschema@.snowflake_current_layout());

CREATE FUNCTION snowflake_internal.shard_of(id bigint) RETURNS integer
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_shard(id);

-- The caller needs the right to snowflake_advance.
CREATE FUNCTION snowflake_internal.advance(id bigint) RETURNS void
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    RETURN @extschema@.snowflake_advance(id);
