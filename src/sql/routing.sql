-- Hash partitioning by the shard inside an ID.

CREATE FUNCTION @extschema@.snowflake_shard_hash(id bigint, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_shard_hash(bigint, bigint)
    IS 'internal: support for snowflake_shard_ops';

CREATE OPERATOR CLASS @extschema@.snowflake_shard_ops FOR TYPE bigint USING hash AS
    OPERATOR 1 =, FUNCTION 1 hashint8(bigint), FUNCTION 2 @extschema@.snowflake_shard_hash(bigint,
        bigint);
COMMENT ON OPERATOR CLASS @extschema@.snowflake_shard_ops USING hash
    IS 'hash partitioning by the shard inside an ID';
