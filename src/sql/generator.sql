-- Making IDs, and the horizon that they stay below.

-- Only the second is dumped. A restore sets it to whatever the dump holds, and the first keeps
-- that from lowering the horizon of a database that is in use.
CREATE SEQUENCE @extschema@.snowflake_horizon MINVALUE 0;
COMMENT ON SEQUENCE @extschema@.snowflake_horizon
    IS 'a Unix time in ms that every ID made here is below';
CREATE SEQUENCE @extschema@.snowflake_dumped_horizon MINVALUE 0 MAXVALUE 9000000000000;
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_horizon
    IS 'the copy of snowflake_horizon that pg_dump takes';
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_dumped_horizon'::regclass,
                                           ''::text);

CREATE SEQUENCE @extschema@.snowflake_layout_in_use MINVALUE 0;
COMMENT ON SEQUENCE @extschema@.snowflake_layout_in_use
    IS 'a hash of the layout that IDs were made in';
CREATE SEQUENCE @extschema@.snowflake_dumped_layout MINVALUE 0;
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_layout
    IS 'a hash of the layout that was last set or used, which pg_dump takes';
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_dumped_layout'::regclass,
                                           ''::text);

-- Any role may dump a database, and its owner may restore it.
GRANT SELECT ON @extschema@.snowflake_horizon, @extschema@.snowflake_dumped_horizon,
    @extschema@.snowflake_layout_in_use, @extschema@.snowflake_dumped_layout TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_horizon, @extschema@.snowflake_dumped_layout
    TO pg_database_owner;

CREATE FUNCTION @extschema@.snowflake_nextval() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval() IS 'next ID for snowflake.shard_id';

CREATE FUNCTION @extschema@.snowflake_nextval(shard bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_nextval(bigint) IS 'next ID for the shard';

-- Schema tools take a default with "nextval" in it for a sequence's.
CREATE FUNCTION @extschema@.snowflake_id() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id() IS 'next ID for snowflake.shard_id';

CREATE FUNCTION @extschema@.snowflake_id(shard bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_nextval' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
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

CREATE FUNCTION @extschema@.snowflake_generators() RETURNS oid[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN ARRAY['@extschema@.snowflake_nextval()'::regprocedure,
                 '@extschema@.snowflake_nextval(bigint)'::regprocedure,
                 '@extschema@.snowflake_id()'::regprocedure,
                 '@extschema@.snowflake_id(bigint)'::regprocedure,
                 '@extschema@.snowflake_id(@extschema@.snowflake_layout)'::regprocedure,
                 '@extschema@.snowflake_id(bigint, @extschema@.snowflake_layout)'::regprocedure
           ]::oid[];
COMMENT ON FUNCTION @extschema@.snowflake_generators()
    IS 'internal: the functions that make one ID';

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

CREATE FUNCTION @extschema@.snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint)
    IS 'make every later ID in this database larger than this one';
REVOKE ALL ON FUNCTION @extschema@.snowflake_advance(bigint) FROM PUBLIC;

CREATE FUNCTION @extschema@.snowflake_reset_horizon() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_reset_horizon()
    IS 'forget what was issued, after a clock that was far ahead';
REVOKE ALL ON FUNCTION @extschema@.snowflake_reset_horizon() FROM PUBLIC;
