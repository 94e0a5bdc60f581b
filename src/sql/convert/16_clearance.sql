-- A key that is bigint already may hold IDs from another generator. New ones have to be above.

-- For each such key, the statement that it needs, if any, or else the obstacle.
CREATE FUNCTION @extschema@.snowflake_convert_clearances(
        keys @extschema@.snowflake_convert_column[])
    RETURNS TABLE (label text, statement text, code text, problem text, remedy text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE ROWS 1 SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH wide AS MATERIALIZED (
        SELECT @extschema@.snowflake_convert_label(relation, name) AS label, largest, complaint
        FROM unnest(keys) WHERE largest IS NOT NULL OR complaint IS NOT NULL
    ), recent AS MATERIALIZED (
        SELECT label, largest, CASE
            WHEN largest < @extschema@.snowflake_first_id(clock_timestamp() + interval '1 hour')
            THEN @extschema@.snowflake_timestamp(largest) END AS made_at,
            '@extschema@.snowflake_advance(bigint)'::regprocedure AS advance
        FROM wide WHERE largest >= @extschema@.snowflake_first_id(now() - interval '1 hour'))
    SELECT label, NULL, '42501', format('cannot be read in full: %s', complaint),
           'Run the conversion as a role that may read every row.'
    FROM wide WHERE complaint IS NOT NULL
    UNION ALL
    SELECT label, NULL, '55000',
           format('has the largest value %s, which is above the IDs that this layout will make in '
                  'the next hour', largest),
           'If the values are Snowflake IDs, set their layout first. For Instagram''s function, '
           'that is snowflake_set_layout(''instagram'').'
    FROM recent WHERE made_at IS NULL
    UNION ALL
    SELECT r.label, CASE
               WHEN has_function_privilege(r.advance, 'EXECUTE') THEN
                   format('SELECT %s(%s::bigint)', r.advance::regproc, r.largest)
               WHEN NOT w.is_too_far THEN
                   format('SELECT pg_catalog.pg_sleep_until(%L)', @extschema@.snowflake_timestamp(
                       @extschema@.snowflake_first_id(r.made_at + interval '1 ms'))) END,
           CASE WHEN w.is_too_far THEN '42501' END,
           format('has the largest value %s, which is from %s, ahead of the clock', r.largest,
                  r.made_at),
           'Wait until then, or run the conversion with EXECUTE on snowflake_advance().'
    FROM recent r, LATERAL (
        SELECT NOT has_function_privilege(r.advance, 'EXECUTE')
               AND r.made_at > clock_timestamp() + interval '1 second' OFFSET 0) w(is_too_far)
    WHERE r.made_at IS NOT NULL;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_clearances(@extschema@.snowflake_convert_column[])
    IS 'internal: what it takes to put new IDs above the keys that are there';
