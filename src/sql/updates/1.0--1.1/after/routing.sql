ALTER OPERATOR FAMILY @extschema@.snowflake_shard_ops USING hash ADD
    OPERATOR 1 = (bigint, integer), OPERATOR 1 = (bigint, smallint),
    OPERATOR 1 = (integer, bigint), OPERATOR 1 = (integer, integer),
    OPERATOR 1 = (integer, smallint), OPERATOR 1 = (smallint, bigint),
    OPERATOR 1 = (smallint, integer), OPERATOR 1 = (smallint, smallint),
    FUNCTION 1 hashint4(integer), FUNCTION 2 @extschema@.snowflake_shard_hash_int4(integer, bigint),
    FUNCTION 1 hashint2(smallint),
    FUNCTION 2 @extschema@.snowflake_shard_hash_int2(smallint, bigint);
