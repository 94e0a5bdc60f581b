-- Making IDs.

CREATE FUNCTION @extschema@.snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval() IS 'next ID for snowflake.shard_id';

CREATE FUNCTION @extschema@.snowflake_nextval(shard bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval(bigint) IS 'next ID for the shard';

-- Schema tools take a default with "nextval" in it for a sequence's.
CREATE FUNCTION @extschema@.snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id() IS 'next ID for snowflake.shard_id';

CREATE FUNCTION @extschema@.snowflake_id(shard bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id(bigint) IS 'next ID for the shard';

CREATE FUNCTION @extschema@.snowflake_id(layout @extschema@.snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_id_in_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id(@extschema@.snowflake_layout)
    IS 'next ID for snowflake.shard_id, if the database has the given layout';

CREATE FUNCTION @extschema@.snowflake_id(shard bigint, layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_id_in_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id(bigint, @extschema@.snowflake_layout)
    IS 'next ID for the shard, if the database has the given layout';

CREATE FUNCTION snowflake_internal.generators() RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY['@extschema@.snowflake_nextval()'::regprocedure,
                 '@extschema@.snowflake_nextval(bigint)'::regprocedure,
                 '@extschema@.snowflake_id()'::regprocedure,
                 '@extschema@.snowflake_id(bigint)'::regprocedure,
                 '@extschema@.snowflake_id(@extschema@.snowflake_layout)'::regprocedure,
                 '@extschema@.snowflake_id(bigint, @extschema@.snowflake_layout)'::regprocedure
           ]::oid[];

CREATE FUNCTION @extschema@.snowflake_nextval_batch(count bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval_batch(bigint)
    IS 'ascending IDs for snowflake.shard_id';

CREATE FUNCTION @extschema@.snowflake_nextval_batch(count bigint, shard bigint) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval_batch(bigint, bigint)
    IS 'ascending IDs for the shard';

CREATE FUNCTION @extschema@.snowflake_lastval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_lastval() IS 'this connection''s last ID';
