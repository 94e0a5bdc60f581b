\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- All that the manual freezes. A line here may be added, but never changed or taken away.
SELECT format('%s(%s)', proname, pg_get_function_arguments(oid)) COLLATE "C" AS function,
       pg_get_function_result(oid) AS result, provolatile AS volatility, proparallel AS parallel,
       proisstrict AS strict, has_function_privilege('public', oid, 'EXECUTE') AS public
FROM pg_proc
WHERE proname LIKE 'snowflake\_%' AND coalesce(obj_description(oid, 'pg_proc'), '') NOT LIKE 'internal:%'
ORDER BY 1;
SELECT count(*) AS uncommented FROM pg_proc
WHERE proname LIKE 'snowflake\_%' AND obj_description(oid, 'pg_proc') IS NULL;

-- Dumps name the sequences, and the two views that take a 1.0 registry's rows.
SELECT relname, relkind,
       string_agg(format('%s %s', attname, atttypid::regtype), ', ' ORDER BY attnum)
           FILTER (WHERE relkind = 'v') AS columns
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relname LIKE 'snowflake\_%' AND relkind IN ('v', 'S', 'r') GROUP BY 1, 2 ORDER BY 1;
SELECT extconfig::regclass[] AS dumped FROM pg_extension WHERE extname = 'snowflake';
SELECT name FROM snowflake_check();

LOAD 'snowflake';
SELECT name, vartype, boot_val, unit, min_val, max_val, enumvals,
       CASE WHEN name <> 'snowflake.registry' THEN context END AS context
FROM pg_settings WHERE name LIKE 'snowflake.%' ORDER BY name COLLATE "C";
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname LIKE 'snowflake\_%' ORDER BY 1;

-- Stored data depends on these, though their functions are internal.
SELECT snowflake_internal.layout_send(layout), snowflake_internal.layout_hash(layout)
FROM unnest('{default,sonyflake}'::snowflake_layout[]) layout;
SELECT snowflake_internal.shard_hash(id, 0) FROM unnest('{0,1024,524121071650083840}'::bigint[]) id;
