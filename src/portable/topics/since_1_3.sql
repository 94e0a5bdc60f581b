-- The state that version 1.3 added. A first install makes it, and so does an update from 1.2.

-- One more than the shard that was set << 21, or 0.
CREATE SEQUENCE snowflake_portable.shard_mark MINVALUE 0;
-- As shard_origin, or NULL until last.sql has filled in this state.
CREATE FUNCTION snowflake_portable.recorded_origin() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
-- The shards over which the extension has spread the old keys.
CREATE FUNCTION snowflake_portable.recorded_spread() RETURNS int4range
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::int4range;

-- src/pool/fence.sql says what these hold.
CREATE SEQUENCE snowflake_portable.pool_reach MINVALUE 0;
CREATE SEQUENCE snowflake_portable.pool_mark MINVALUE 0;
CREATE FUNCTION snowflake_portable.recorded_period() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;

-- What only 1.2 called.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT oid FROM pg_proc WHERE pronamespace = 'snowflake_portable'::regnamespace
           AND proname IN ('pool_parse_shards', 'pool_show_shards', 'pool_fence', 'pool_publish', 'extensions_record')
    LOOP
        EXECUTE format('DROP FUNCTION %s', routine);
    END LOOP;
END $$;
