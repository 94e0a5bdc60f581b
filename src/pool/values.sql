-- Lists of shards and times, as people write and read them.

CREATE FUNCTION snowflake_internal.pool_parse_shards(shards text) RETURNS int4multirange
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    parsed int4multirange := '{}';
    item text;
    bounds numeric[];
    fault text;
BEGIN
    IF shards ~* '^\s*none\s*$' THEN
        RETURN parsed;
    END IF;
    FOREACH item IN ARRAY regexp_split_to_array(shards, ',') LOOP
        bounds := regexp_match(item, '^\s*([0-9]{1,30})\s*(?:-\s*([0-9]{1,30})\s*)?$');
        fault := CASE
            WHEN item ~ '^\s*$' THEN 'A shard is missing.'
            WHEN bounds IS NULL THEN format('"%s" is neither a number nor a range.', btrim(item))
            WHEN greatest(bounds[1], bounds[2]) > 65535
                THEN format('"%s" is not within 0 to 65535.', btrim(item))
            WHEN bounds[2] < bounds[1]
                THEN format('The range "%s" ends before it starts.', btrim(item))
        END;
        IF fault IS NOT NULL THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid list of shards: "%s"', shards), DETAIL = fault,
                HINT = 'Write a list such as ''1000-1999,4000'', or ''none''.';
        END IF;
        parsed := parsed + int4multirange(
            int4range(bounds[1]::integer, coalesce(bounds[2], bounds[1])::integer, '[]'));
    END LOOP;
    RETURN parsed;
END
$$;

CREATE FUNCTION snowflake_internal.pool_show_shards(shards int4multirange) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT coalesce(string_agg(concat_ws('-', lower(run), nullif(upper(run) - 1, lower(run))), ','
                               ORDER BY run), 'none')
    FROM unnest(shards) run
$$;

CREATE FUNCTION snowflake_internal.pool_time(time_ms bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.to_timestamp((time_ms / 1000.0)::double precision);

CREATE FUNCTION snowflake_internal.pool_ms(moment timestamptz) RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.floor(extract(epoch FROM moment) * 1000)::bigint;

-- The first start of a tick at or after the time, which is not before the epoch.
CREATE FUNCTION snowflake_internal.pool_next_tick(time_ms bigint, epoch_ms bigint, tick_ms bigint)
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN epoch_ms + (time_ms - epoch_ms + tick_ms - 1) / tick_ms * tick_ms;
