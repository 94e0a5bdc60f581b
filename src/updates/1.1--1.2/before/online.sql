-- After its swap, an online conversion of 1.1 has constraints to validate, and keeps their real
-- comments behind a mark. Only 1.1's SQL can read that, so it has to be finished first.
DO $$
DECLARE
    marked CONSTANT regclass[] := ARRAY(
        SELECT DISTINCT conrelid FROM pg_description JOIN pg_constraint k ON (classoid, objoid) = (k.tableoid, k.oid)
        WHERE description ^@ 'snowflake_convert_online has yet to finish this: ');
    statements text;
BEGIN
    IF marked = '{}'
       OR to_regprocedure('@extschema@.snowflake_convert_leftovers(regclass[])') IS NULL THEN
        RETURN;
    END IF;
    SELECT string_agg(statement || ';', E'\n' ORDER BY l.ordinality, s.ordinality) INTO statements
    FROM @extschema@.snowflake_convert_leftovers(marked) WITH ORDINALITY l,
         unnest(l.statements) WITH ORDINALITY s(statement);
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot update snowflake while an online conversion waits for its last steps',
        DETAIL = statements,
        HINT = 'Run these statements, and update again.';
END
$$;
