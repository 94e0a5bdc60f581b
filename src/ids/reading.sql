-- Between IDs and their time, shard and sequence.

CREATE FUNCTION @extschema@.snowflake_decode(id bigint,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint) IS 'an ID''s fields';

CREATE FUNCTION @extschema@.snowflake_decode(id bigint, layout @extschema@.snowflake_layout,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint, @extschema@.snowflake_layout)
    IS 'an ID''s fields, in the given layout';

CREATE FUNCTION @extschema@.snowflake_timestamp(id bigint) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_timestamp(bigint) IS 'an ID''s time';

CREATE FUNCTION @extschema@.snowflake_timestamp(id bigint, layout @extschema@.snowflake_layout)
    RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_timestamp(bigint, @extschema@.snowflake_layout)
    IS 'an ID''s time, in the given layout';

CREATE FUNCTION @extschema@.snowflake_shard(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_shard(bigint) IS 'an ID''s shard';

CREATE FUNCTION @extschema@.snowflake_shard(id bigint, layout @extschema@.snowflake_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_shard(bigint, @extschema@.snowflake_layout)
    IS 'an ID''s shard, in the given layout';

CREATE FUNCTION @extschema@.snowflake_sequence(id bigint) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_sequence(bigint) IS 'an ID''s sequence';

CREATE FUNCTION @extschema@.snowflake_sequence(id bigint, layout @extschema@.snowflake_layout)
    RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_sequence(bigint, @extschema@.snowflake_layout)
    IS 'an ID''s sequence, in the given layout';

CREATE FUNCTION @extschema@.snowflake_compose(created_at timestamptz, shard bigint, sequence bigint)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, bigint, bigint)
    IS 'the ID with these fields';

CREATE FUNCTION @extschema@.snowflake_compose(created_at timestamptz, shard bigint,
        sequence bigint, layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, bigint, bigint,
        @extschema@.snowflake_layout)
    IS 'the ID with these fields, in the given layout';

CREATE FUNCTION @extschema@.snowflake_first_id(since timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_first_id(timestamptz)
    IS 'the smallest ID at or after a time';

CREATE FUNCTION @extschema@.snowflake_first_id(since timestamptz,
        layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_first_id(timestamptz, @extschema@.snowflake_layout)
    IS 'the smallest ID at or after a time, in the given layout';

CREATE FUNCTION snowflake_internal.range_first(since timestamptz, until timestamptz)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_first' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.range_first(since timestamptz, until timestamptz,
        layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_first' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.range_last(since timestamptz, until timestamptz)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_last' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.range_last(since timestamptz, until timestamptz,
        layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_range_last' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.first_new_key() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_first_new_key' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- STRICT or a SET clause would stop these from being inlined, and so from using an index. The last
-- arm gives NULL for an old key, so that NOT does not match it either. In a WHERE clause the
-- planner drops that arm.
CREATE FUNCTION @extschema@.snowflake_between(id bigint, since timestamptz, until timestamptz)
    RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN id >= snowflake_internal.range_first(since, until)
       AND id <= snowflake_internal.range_last(since, until)
        OR id < snowflake_internal.first_new_key() AND NULL;
COMMENT ON FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz)
    IS 'whether an ID''s time is at or after since, and before until';

CREATE FUNCTION @extschema@.snowflake_between(id bigint, since timestamptz, until timestamptz,
        layout @extschema@.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= snowflake_internal.range_first(since, until, layout)
       AND id <= snowflake_internal.range_last(since, until, layout);
COMMENT ON FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz,
        @extschema@.snowflake_layout)
    IS 'whether an ID''s time is at or after since, and before until, in the given layout';
