-- IDs go on meanwhile, and move the old dumped horizon. That counts until the new one is written.
SELECT setval('snowflake_internal.horizon', last_value << 19) FROM @extschema@.snowflake_horizon
WHERE is_called AND last_value < 1::bigint << 44;
SELECT setval('snowflake_internal.layout_in_use', last_value << 30)
FROM @extschema@.snowflake_layout_in_use
WHERE is_called AND last_value < 1::bigint << 33;

-- The layout now outlives DROP EXTENSION.
DO $$
DECLARE
    tied regprocedure;
BEGIN
    FOR tied IN
        SELECT p.oid FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'x'
             JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
        WHERE extname = 'snowflake' AND proname = 'snowflake_recorded_layout'
    LOOP
        EXECUTE format('ALTER FUNCTION %s NO DEPENDS ON EXTENSION snowflake', tied);
    END LOOP;
END
$$;
