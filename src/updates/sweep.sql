-- Drops the internal functions that this script did not define, and the types that it set aside.
-- CREATE OR REPLACE has given all the other functions the same xmin.
DO $$
DECLARE
    ours CONSTANT xid := xmin FROM pg_proc WHERE oid = 'snowflake_internal.generators'::regproc;
    routines CONSTANT text := string_agg(oid::regprocedure::text, ', ') FROM pg_proc p
        WHERE pronamespace = 'snowflake_internal'::regnamespace
          AND (xmin <> ours OR proname ^@ 'obsolete_')
          AND EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'));
    types CONSTANT text := string_agg(oid::regtype::text, ', ') FROM pg_type
        WHERE typnamespace = 'snowflake_internal'::regnamespace AND typname ^@ 'obsolete_';
BEGIN
    IF routines IS NOT NULL THEN EXECUTE 'DROP ROUTINE ' || routines; END IF;
    IF types IS NOT NULL THEN EXECUTE 'DROP TYPE ' || types; END IF;
END
$$;
