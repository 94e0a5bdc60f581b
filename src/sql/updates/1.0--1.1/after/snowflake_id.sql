-- A REVOKE here would count as the extension's own, and so be left out of every dump.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_proc p
               WHERE p.probin = 'MODULE_PATHNAME' AND p.proname = 'snowflake_nextval'
                 AND NOT has_function_privilege('public', p.oid, 'EXECUTE')) THEN
        RAISE WARNING 'every role may execute snowflake_id(), unlike snowflake_nextval()'
            USING HINT = 'It is the same generator. Give its four forms the same privileges.';
    END IF;
END
$$;
