CREATE FUNCTION @extschema@.snowflake_convert_online(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, undo boolean DEFAULT false, throttle double precision DEFAULT 0)
    RETURNS TABLE (statement text) LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = 'this build has no online conversion';
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_online(text[], text[], bigint, boolean, double precision)
    IS 'the statements that move keys to Snowflake IDs while the application runs';
