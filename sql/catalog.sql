\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- The SQL surface. A line here may be added, but never changed or taken away.
SELECT p.oid::regprocedure AS function, provolatile AS volatility, proparallel AS parallel,
       proisstrict AS strict, has_function_privilege('public', p.oid, 'EXECUTE') AS public
FROM pg_proc p
WHERE proname LIKE 'snowflake\_%' AND coalesce(obj_description(p.oid, 'pg_proc'), '') NOT LIKE 'internal:%'
ORDER BY p.oid::regprocedure::text COLLATE "C";
SELECT count(*) AS uncommented FROM pg_proc
WHERE proname LIKE 'snowflake\_%' AND obj_description(oid, 'pg_proc') IS NULL;
LOAD 'snowflake';
SELECT name, boot_val, unit, context FROM pg_settings
WHERE name LIKE 'snowflake.%' AND name <> 'snowflake.registry' ORDER BY name COLLATE "C";
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname LIKE 'snowflake\_%' ORDER BY 1;
