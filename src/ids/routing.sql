-- Hash partitioning by the shard inside an ID.

CREATE FUNCTION snowflake_internal.shard_hash(id bigint, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_shard_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR CLASS @extschema@.snowflake_shard_ops FOR TYPE bigint USING hash AS
    OPERATOR 1 =, FUNCTION 1 hashint8(bigint),
    FUNCTION 2 snowflake_internal.shard_hash(bigint, bigint);
COMMENT ON OPERATOR CLASS @extschema@.snowflake_shard_ops USING hash
    IS 'hash partitioning by the shard inside an ID';

CREATE FUNCTION snowflake_internal.shard_hash_int4(id integer, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_shard_hash_int4' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.shard_hash_int2(id smallint, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_shard_hash_int2' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- So that a narrower value prunes too, as in id = 5. A family must have every pair of its types.
-- Since 1.1.
ALTER OPERATOR FAMILY @extschema@.snowflake_shard_ops USING hash ADD
    OPERATOR 1 = (bigint, integer), OPERATOR 1 = (bigint, smallint),
    OPERATOR 1 = (integer, bigint), OPERATOR 1 = (integer, integer),
    OPERATOR 1 = (integer, smallint), OPERATOR 1 = (smallint, bigint),
    OPERATOR 1 = (smallint, integer), OPERATOR 1 = (smallint, smallint),
    FUNCTION 1 hashint4(integer), FUNCTION 2 snowflake_internal.shard_hash_int4(integer, bigint),
    FUNCTION 1 hashint2(smallint),
    FUNCTION 2 snowflake_internal.shard_hash_int2(smallint, bigint);
