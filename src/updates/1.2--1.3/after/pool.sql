-- A pool of 1.2 gets its record, and keeps its spans. What an update creates becomes a member of the
-- extension, which would leave the record out of dumps.
DO $$
BEGIN
    PERFORM snowflake_internal.pool_convert_logged_tables();
    IF to_regprocedure('snowflake_internal.pool_record()') IS NOT NULL THEN
        ALTER EXTENSION snowflake DROP FUNCTION snowflake_internal.pool_record();
    END IF;
END
$$;
