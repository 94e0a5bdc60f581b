-- snowflake_check(). It is scraped every few seconds, so its cost must be linear in the schema.

CREATE FUNCTION snowflake_internal.check_server(needs_shard_id boolean)
    RETURNS TABLE (name text, status text, detail text)
    AS 'MODULE_PATHNAME', 'snowflake_check_server' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 4;

-- Whether this connection may use the shard.
CREATE FUNCTION snowflake_internal.check_shard(shard bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_check_shard' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- After the server's own rows come those of each function snowflake_internal.*_findings().
CREATE FUNCTION @extschema@.snowflake_check() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 8
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
DECLARE
    has_layout boolean := true;
    topic text;
BEGIN
    FOR name, status, detail IN
        SELECT * FROM check_server(EXISTS (
            SELECT FROM pg_proc p JOIN pg_depend d ON d.refobjid = p.oid
            WHERE p.oid = ANY (generators()) AND p.proargtypes[0] IS DISTINCT FROM 'bigint'::regtype
              AND d.refclassid = 'pg_proc'::regclass
              AND d.classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)))
    LOOP
        has_layout := has_layout AND (name, status) <> ('layout', 'error');
        RETURN NEXT;
    END LOOP;
    IF NOT has_layout THEN RETURN; END IF;

    FOR topic IN
        SELECT left(proname, -length('_findings')) FROM pg_depend JOIN pg_proc p ON p.oid = objid
        WHERE (refclassid, refobjid) = ('pg_namespace'::regclass, 'snowflake_internal'::regnamespace)
          AND classid = 'pg_proc'::regclass AND proname LIKE '%\_findings' AND pronargs = 0
        ORDER BY proname NOT IN ('columns_findings', 'routing_findings'), proname
    LOOP
        BEGIN
            RETURN QUERY EXECUTE format('SELECT * FROM snowflake_internal.%I()', topic || '_findings');
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY VALUES (topic, 'error', SQLERRM);
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_check()
    IS 'whether this server and database are fit to make IDs';
