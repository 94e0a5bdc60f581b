-- Which partitions a table lacks, and which are past keeping. Ranges of IDs are numeric, because
-- one past the last ID may not fit a bigint.

CREATE FUNCTION @extschema@.snowflake_periods(every interval, ahead integer)
    RETURNS TABLE (since timestamptz, until timestamptz, suffix text)
    LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, pg_temp SET timezone = 'UTC'
AS $$
DECLARE
    clock CONSTANT timestamptz := clock_timestamp();
    months CONSTANT numeric := extract(year FROM every) * 12 + extract(month FROM every);
    hours numeric;
    start timestamptz;
    pattern text;
BEGIN
    IF ahead IS NULL OR ahead NOT BETWEEN 0 AND 1000 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ahead is %s, which is out of range', coalesce(ahead::text, 'NULL')),
            HINT = 'Ask for 0 to 1000 periods.';
    END IF;
    -- As intervals, a month and 30 days are equal.
    IF months IN (1, 2, 3, 4, 6, 12) THEN
        IF every = make_interval(months => months::integer) THEN
            start := date_trunc('year', clock)
                     + every * div(extract(month FROM clock) - 1, months)::integer;
            every := make_interval(months => months::integer);
            pattern := CASE months WHEN 12 THEN 'YYYY' ELSE 'YYYY_MM' END;
        END IF;
    ELSIF months = 0 THEN
        hours := extract(epoch FROM every) / 3600;
        IF hours IN (1, 2, 3, 4, 6, 8, 12, 24, 168) THEN
            start := date_bin(every, clock, timestamptz '2001-01-01');  -- a Monday
            pattern := CASE WHEN hours < 24 THEN 'YYYY_MM_DD_HH24' ELSE 'YYYY_MM_DD' END;
        END IF;
    END IF;
    IF start IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s is not a period of the calendar', coalesce(every::text, 'NULL')),
            HINT = 'Use hours that divide a day, 1 day, 1 week, or months that divide a year.';
    END IF;
    RETURN QUERY
    SELECT start + every * n, start + every * (n + 1), to_char(start + every * n, pattern)
    FROM generate_series(0, ahead) n;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_periods(interval, integer)
    IS 'internal: the clock''s period in UTC, and those after it';

-- Given no table, pg_get_expr takes no lock.
CREATE FUNCTION @extschema@.snowflake_partition_ranges(parent regclass)
    RETURNS TABLE (part regclass, ids numrange, is_leaving boolean)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT c.oid::regclass,
           numrange(nullif(btrim(bounds[1], ''''), 'MINVALUE')::numeric,
                    nullif(btrim(bounds[2], ''''), 'MAXVALUE')::numeric),
           i.inhdetachpending
    FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid,
         regexp_match(pg_get_expr(c.relpartbound, 0), 'FROM [(](.*)[)] TO [(](.*)[)]') bounds
    WHERE i.inhparent = parent::oid AND bounds IS NOT NULL;
END;
COMMENT ON FUNCTION @extschema@.snowflake_partition_ranges(regclass)
    IS 'internal: the IDs of each partition but the default one';

CREATE FUNCTION @extschema@.snowflake_missing_partitions(parent regclass, every interval,
        ahead integer, OUT suffixes text[], OUT ranges numrange[])
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
BEGIN ATOMIC
    WITH taken AS MATERIALIZED (
        SELECT coalesce(range_agg(ids), nummultirange()) AS ids
        FROM @extschema@.snowflake_partition_ranges(parent)),
    wanted AS (
        SELECT suffix, @extschema@.snowflake_min_id(since, true) AS first,
               @extschema@.snowflake_min_id(until, true) AS stop
        FROM @extschema@.snowflake_periods(every, ahead))
    SELECT array_agg(suffix ORDER BY gap), array_agg(gap ORDER BY gap)
    FROM wanted, taken, unnest(nummultirange(numrange(first, stop)) - taken.ids) gap
    WHERE first IS NOT NULL;
END;
COMMENT ON FUNCTION @extschema@.snowflake_missing_partitions(regclass, interval, integer)
    IS 'internal: the parts of the coming periods that no partition takes';

-- The server would refuse too, but only after it had locked the application out, and with no word
-- of what to do.
CREATE FUNCTION @extschema@.snowflake_require_room(parent regclass, ranges numrange[],
        callers_path text)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    rest regclass;
    query text;
    first bigint;
    last bigint;
    stray bigint;
BEGIN
    SELECT p.partdefid,
           format('SELECT %1$I FROM %2$s WHERE %1$I OPERATOR(pg_catalog.>=) $1 '
                  'AND %1$I OPERATOR(pg_catalog.<=) $2 LIMIT 1', a.attname, p.partdefid::regclass)
    INTO rest, query
    FROM pg_partitioned_table p
         JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
    WHERE p.partrelid = parent AND p.partdefid <> 0;

    FOR first, last IN SELECT lower(ids), coalesce(upper(ids) - 1, 9223372036854775807)
                       FROM unnest(ranges) ids WHERE rest IS NOT NULL
    LOOP
        -- The functions in the table's indexes may need it, even to plan.
        PERFORM set_config('search_path', callers_path, true);
        EXECUTE query INTO stray USING first, last;
        PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
        IF stray IS NOT NULL THEN
            RAISE check_violation USING
                MESSAGE = format('rows in the default partition %s are in the way', rest),
                DETAIL = format('ID %s belongs in a new partition, of the IDs from %s to %s.',
                                stray, first, last),
                HINT = 'In one transaction: detach the default partition, call this function, '
                       'move the rows into the table, and attach the default partition again.';
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_require_room(regclass, numrange[], text)
    IS 'internal: fails if the default partition has rows in these ranges';

-- Keys from before a conversion read as times just after the epoch, whatever their age. Nothing
-- records how high they went. So we spare a partition that starts among the keys of a serial, in
-- the layout's first day, or at a number that no time gives.
CREATE FUNCTION @extschema@.snowflake_old_partitions(parent regclass, keep interval,
        OUT expired regclass[], OUT spared regclass[])
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE SET timezone = 'UTC'
BEGIN ATOMIC
    WITH aged AS MATERIALIZED (
        SELECT part, lower(ids)::bigint AS first
        FROM @extschema@.snowflake_partition_ranges(parent)
        WHERE NOT is_leaving
          AND upper(ids) <= @extschema@.snowflake_first_id(clock_timestamp() - keep)),
    judged AS (
        SELECT part, first,
               CASE WHEN first >= 4294967296 AND first >= @extschema@.snowflake_first_id(second_day)
                    THEN first = @extschema@.snowflake_first_id(
                                     @extschema@.snowflake_timestamp(first))
                    ELSE false END AS holds_only_ids
        FROM aged,
             (VALUES (@extschema@.snowflake_timestamp(0::bigint) + interval '1 day')) v(second_day))
    SELECT array_agg(part ORDER BY first) FILTER (WHERE holds_only_ids),
           array_agg(part ORDER BY first NULLS FIRST) FILTER (WHERE NOT holds_only_ids)
    FROM judged;
END;
COMMENT ON FUNCTION @extschema@.snowflake_old_partitions(regclass, interval)
    IS 'internal: the partitions that are wholly older than keep';
