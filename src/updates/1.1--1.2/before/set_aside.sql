-- The internal functions and types of a release leave the extension's schema. Those that stored
-- objects depend on keep their identity and their grants. The others lose their names, so that
-- today's definitions can take them, and sweep.sql drops them.
DO $$
DECLARE
    staying CONSTANT name[] := '{snowflake_min_id,snowflake_max_id,snowflake_instant,
                                 snowflake_stable_twin}';
    moving CONSTANT text[] := '{layout_in,layout_out,layout_recv,layout_send,layout_eq,layout_ne,
        layout_hash,presets,range_first,range_last,shard_hash,shard_hash_int4,shard_hash_int2,
        generator_support,time_support,registry_leases,registry_import}';
    old record;
BEGIN
    FOR old IN
        SELECT p.oid::regprocedure AS routine, substr(proname, length('snowflake_') + 1) AS name
        FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'e'
             JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
        WHERE extname = 'snowflake' AND pronamespace = extnamespace AND proname <> ALL (staying)
          AND obj_description(p.oid, 'pg_proc') ^@ 'internal:'
    LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS NULL', old.routine);
        EXECUTE format('ALTER ROUTINE %s SET SCHEMA snowflake_internal', old.routine);
        EXECUTE format('ALTER ROUTINE %s RENAME TO %I', old.routine,
                       CASE WHEN old.name = ANY (moving) THEN old.name
                            ELSE 'obsolete_' || old.routine::oid END);
    END LOOP;
    FOR old IN
        SELECT t.oid::regtype AS type
        FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'e'
             JOIN pg_type t ON (classid, objid) = ('pg_type'::regclass, t.oid)
        WHERE extname = 'snowflake' AND typname ^@ 'snowflake_convert_'
    LOOP
        EXECUTE format('ALTER TYPE %s SET SCHEMA snowflake_internal', old.type);
        EXECUTE format('ALTER TYPE %s RENAME TO %I', old.type, 'obsolete_' || old.type::oid);
    END LOOP;
END
$$;
