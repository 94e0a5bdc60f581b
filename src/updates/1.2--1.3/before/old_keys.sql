-- Its result changes.
DROP FUNCTION IF EXISTS snowflake_internal.ids_at_or_below(bigint);
