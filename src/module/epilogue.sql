-- ALTER DEFAULT PRIVILEGES applies to what this script made, and must not open it to others.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format('REVOKE %s ON %s FROM %s', privilege_type, object,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT 'SCHEMA snowflake_internal', nspowner, nspacl, 'CREATE' FROM pg_namespace
              WHERE nspname = 'snowflake_internal'
              UNION ALL
              SELECT 'SEQUENCE ' || oid::regclass, relowner, relacl, unnest('{UPDATE,USAGE}'::text[])
              FROM pg_class WHERE relnamespace = 'snowflake_internal'::regnamespace AND relkind = 'S'
              UNION ALL
              SELECT 'ROUTINE ' || oid::regprocedure, proowner, proacl, 'EXECUTE' FROM pg_proc
              WHERE pronamespace = 'snowflake_internal'::regnamespace
                AND proname IN ('largest_key', 'stray_shard')
             ) ours(object, owner, acl, guarded), aclexplode(acl)
        WHERE privilege_type = guarded AND grantee NOT IN (owner, 'pg_database_owner'::regrole)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
