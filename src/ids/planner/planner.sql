-- What the planner puts into queries, and the support functions through which it comes to do so.

CREATE FUNCTION @extschema@.snowflake_stable_twin(token internal, VARIADIC call "any")
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_stable_twin(internal, "any")
    IS 'internal: calls the generator for COPY';

CREATE FUNCTION snowflake_internal.generator_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_generator_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

ALTER FUNCTION @extschema@.snowflake_nextval() SUPPORT snowflake_internal.generator_support;
ALTER FUNCTION @extschema@.snowflake_nextval(bigint)
    SUPPORT snowflake_internal.generator_support;
ALTER FUNCTION @extschema@.snowflake_id() SUPPORT snowflake_internal.generator_support;
ALTER FUNCTION @extschema@.snowflake_id(bigint) SUPPORT snowflake_internal.generator_support;
ALTER FUNCTION @extschema@.snowflake_id(@extschema@.snowflake_layout)
    SUPPORT snowflake_internal.generator_support;
ALTER FUNCTION @extschema@.snowflake_id(bigint, @extschema@.snowflake_layout)
    SUPPORT snowflake_internal.generator_support;

CREATE FUNCTION @extschema@.snowflake_min_id(since timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_min_id(timestamptz, boolean)
    IS 'internal: the smallest ID after a time, or NULL';

CREATE FUNCTION @extschema@.snowflake_min_id(since timestamptz, inclusive boolean,
        layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_min_id(timestamptz, boolean, @extschema@.snowflake_layout)
    IS 'internal: the smallest ID after a time, or NULL, in the given layout';

CREATE FUNCTION @extschema@.snowflake_max_id(until timestamptz, inclusive boolean) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_max_id(timestamptz, boolean)
    IS 'internal: the largest ID before a time, or -1';

CREATE FUNCTION @extschema@.snowflake_max_id(until timestamptz, inclusive boolean,
        layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_max_id(timestamptz, boolean, @extschema@.snowflake_layout)
    IS 'internal: the largest ID before a time, or -1, in the given layout';

CREATE FUNCTION @extschema@.snowflake_instant(timestamp) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_timestamp_instant' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_instant(timestamp)
    IS 'internal: a cast that overflows to infinity';

CREATE FUNCTION @extschema@.snowflake_instant(date) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_date_instant' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_instant(date)
    IS 'internal: a cast that overflows to infinity';

CREATE FUNCTION snowflake_internal.time_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_time_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

ALTER FUNCTION @extschema@.snowflake_timestamp(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION @extschema@.snowflake_timestamp(bigint, @extschema@.snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION @extschema@.snowflake_decode(bigint) SUPPORT snowflake_internal.time_support;
ALTER FUNCTION @extschema@.snowflake_decode(bigint, @extschema@.snowflake_layout)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz)
    SUPPORT snowflake_internal.time_support;
ALTER FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz,
        @extschema@.snowflake_layout)
    SUPPORT snowflake_internal.time_support;
