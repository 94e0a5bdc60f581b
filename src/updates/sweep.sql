-- Drops what set_aside.sql left, now that nothing of ours depends on it.
DO $$
DECLARE
    routines CONSTANT text := string_agg(oid::regprocedure::text, ', ') FROM pg_proc
        WHERE pronamespace = 'snowflake_internal'::regnamespace AND proname ^@ 'obsolete_';
    types CONSTANT text := string_agg(oid::regtype::text, ', ') FROM pg_type
        WHERE typnamespace = 'snowflake_internal'::regnamespace AND typname ^@ 'obsolete_';
BEGIN
    EXECUTE 'DROP ROUTINE ' || routines;
    IF types IS NOT NULL THEN EXECUTE 'DROP TYPE ' || types; END IF;
END
$$;
