-- The first row makes the new tables, so only a registry gets them.
INSERT INTO @extschema@.snowflake_lease_holders TABLE @extschema@.snowflake_lease_holders_1_0;
INSERT INTO @extschema@.snowflake_lease_shards TABLE @extschema@.snowflake_lease_shards_1_0;

CREATE FUNCTION @extschema@.snowflake_registry_keep_fence(timeline text, fence_ms bigint)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
SELECT @extschema@.snowflake_registry_keep_fence(timeline, fence_ms)
FROM @extschema@.snowflake_lease_fence
WHERE EXISTS (SELECT FROM @extschema@.snowflake_lease_shards_1_0);

-- DROP alone would leave them in the extension's list of tables to dump.
ALTER EXTENSION snowflake DROP TABLE @extschema@.snowflake_lease_holders_1_0;
ALTER EXTENSION snowflake DROP TABLE @extschema@.snowflake_lease_shards_1_0;
DROP TABLE @extschema@.snowflake_lease_holders_1_0, @extschema@.snowflake_lease_shards_1_0,
    @extschema@.snowflake_lease_fence;
DROP FUNCTION @extschema@.snowflake_registry_keep_fence(text, bigint);
