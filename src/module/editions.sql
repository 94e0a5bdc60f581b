-- Two generators in one database would know nothing of each other. src/portable/to_extension.sql
-- replaces the portable edition, and has the schema snowflake_leaving while it does.
DO $$
BEGIN
    IF to_regclass('snowflake_portable.word') IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
        WHERE nspname = 'snowflake_leaving' AND rolsuper)
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database has the portable edition of snowflake',
            HINT = 'To change editions, run src/portable/to_extension.sql.';
    END IF;
END
$$;
