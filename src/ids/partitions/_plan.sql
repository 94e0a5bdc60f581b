-- Which partitions a table lacks, and which are past keeping. Ranges of IDs are numeric, because
-- one past the last ID may not fit a bigint.

-- The clock's time, unless the generator would refuse it.
CREATE FUNCTION snowflake_internal.believed_time() RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'snowflake_believed_time' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- The clock's period in UTC, and those after it.
CREATE FUNCTION snowflake_internal.periods(clock timestamptz, every interval, ahead integer)
    RETURNS TABLE (since timestamptz, until timestamptz, suffix text)
    LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, pg_temp SET timezone = 'UTC'
AS $$
DECLARE
    months CONSTANT numeric := extract(year FROM every) * 12 + extract(month FROM every);
    hours numeric;
    start timestamptz;
    pattern text;
BEGIN
    IF ahead IS NULL OR ahead NOT BETWEEN 0 AND 1000 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ahead is out of range: %s', coalesce(ahead::text, 'NULL')),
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
            MESSAGE = format('invalid value for every: %s', coalesce(every::text, 'NULL')),
            HINT = 'Use hours that divide a day, 1 day, 1 week, or months that divide a year.';
    END IF;
    RETURN QUERY
    SELECT start + every * n, start + every * (n + 1), to_char(start + every * n, pattern)
    FROM generate_series(0, ahead) n;
END
$$;

-- The bounds of each partition but the default one, as they are now, whatever the transaction's
-- snapshot has. NULL is no bound. It takes no lock.
CREATE FUNCTION snowflake_internal.partition_bounds(parent regclass)
    RETURNS TABLE (part regclass, first bigint, stop bigint, is_leaving boolean)
    AS 'MODULE_PATHNAME', 'snowflake_partition_bounds' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.partitioned_ids(parent regclass) RETURNS nummultirange
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE
    RETURN (SELECT coalesce(range_agg(numrange(first, stop)), nummultirange())
            FROM snowflake_internal.partition_bounds(parent));

-- NULL once the layout has ended. Unlike snowflake_min_id, it does not pass over old keys.
CREATE FUNCTION snowflake_internal.id_from(since timestamptz) RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN @extschema@.snowflake_min_id(since, true, @extschema@.snowflake_current_layout());

-- The parts of the coming periods that no partition takes, but for those that keep would drop.
CREATE FUNCTION snowflake_internal.missing_partitions(parent regclass, clock timestamptz,
        every interval, ahead integer, first_kept bigint, OUT suffixes text[], OUT ranges numrange[])
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT array_agg(suffix ORDER BY gap), array_agg(gap ORDER BY gap)
    FROM partitioned_ids(parent) taken, periods(clock, every, ahead),
         unnest(nummultirange(numrange(id_from(since), id_from(until))) - taken) gap
    WHERE id_from(since) IS NOT NULL AND (upper(gap) <= first_kept) IS NOT TRUE
$$;

-- The server would refuse too, but only after it had locked the application out, and with no word
-- of what to do.
CREATE FUNCTION snowflake_internal.require_room(parent regclass, ranges numrange[],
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
                MESSAGE = format('default partition %s has rows that belong in a new partition', rest),
                DETAIL = format('ID %s belongs in a new partition, of the IDs from %s to %s.',
                                stray, first, last),
                HINT = 'In one transaction: detach the default partition, call this function, '
                       'move the rows into the table, and attach the default partition again.';
        END IF;
    END LOOP;
END
$$;

-- The partitions that end before first_kept. Those that can hold old keys are spared. In case these
-- are not on record, so is one that starts in the layout's first day, or at a number
-- that no time gives.
CREATE FUNCTION snowflake_internal.old_partitions(parent regclass, first_kept bigint,
        OUT expired regclass[], OUT spared regclass[])
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT array_agg(part ORDER BY first) FILTER (WHERE holds_only_ids),
           array_agg(part ORDER BY first NULLS FIRST) FILTER (WHERE NOT holds_only_ids)
    FROM greatest(old_keys(), first_id(time_of(0) + '24 hours') - 1) doubtful,
         partition_bounds(parent),
         LATERAL (SELECT CASE WHEN first > doubtful AND stop <= first_kept
                              THEN first = first_id(time_of(first)) ELSE false END) j(holds_only_ids)
    WHERE NOT is_leaving AND stop <= first_kept
$$;
