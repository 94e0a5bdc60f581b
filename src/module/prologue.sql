-- Ordinary roles may create objects in the extension's schema, and may own and rename it. So that
-- schema is never on the search path, and only a standard body (BEGIN ATOMIC or RETURN) names what
-- is in it: that is bound to the object once, here. A body in quotes looks its names up at each
-- call, and so keeps to pg_catalog and snowflake_internal.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The schema is there already in an update from 1.2 on, or if a schema file has made it.
DO $$
DECLARE
    home CONSTANT oid := to_regnamespace('snowflake_internal');
    objection text;
BEGIN
    IF EXISTS (SELECT FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'snowflake'
                  WHERE (classid, objid, deptype) = ('pg_namespace'::regclass, home, 'e')) THEN
        RETURN;
    ELSIF home IS NULL THEN
        CREATE SCHEMA snowflake_internal;
    END IF;
    objection := coalesce(
        (SELECT format('It belongs to %s, which is no superuser.', nspowner::regrole)
         FROM pg_namespace n JOIN pg_roles r ON r.oid = nspowner WHERE n.oid = home AND NOT rolsuper),
        (SELECT format('It holds %s.', pg_describe_object(classid, objid, objsubid)) FROM pg_depend
         WHERE (refclassid, refobjid) = ('pg_namespace'::regclass, home) LIMIT 1),
        (SELECT 'Other roles may create objects in it.' FROM pg_namespace n, aclexplode(nspacl)
         WHERE n.oid = home AND grantee <> nspowner AND privilege_type = 'CREATE' LIMIT 1));
    IF objection IS NOT NULL THEN
        RAISE duplicate_schema USING
            MESSAGE = 'schema "snowflake_internal" already exists, and the extension cannot take it over',
            DETAIL = objection, HINT = 'Drop or rename that schema.';
    END IF;
    IF home IS NOT NULL THEN ALTER EXTENSION snowflake ADD SCHEMA snowflake_internal; END IF;
    GRANT USAGE ON SCHEMA snowflake_internal TO PUBLIC;
END
$$;
COMMENT ON SCHEMA snowflake_internal IS 'what the extension snowflake keeps to itself';
