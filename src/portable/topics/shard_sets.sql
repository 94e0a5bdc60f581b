-- Lists of shards, as people write and read them. The extension has functions of the same names.

CREATE FUNCTION snowflake_portable.parse_shards(list text) RETURNS int4multirange
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    remedy CONSTANT text := 'Write a list such as ''0-255,1000''.';
    parsed int4multirange := int4multirange();
    item text;
    bounds numeric[];
    fault text;
BEGIN
    IF trimmed(coalesce(list, '')) = '' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the list of shards is empty', HINT = remedy;
    END IF;
    FOR item IN SELECT trimmed(part) FROM unnest(string_to_array(list, ',')) part LOOP
        bounds := array_remove(regexp_match(item, '^([0-9]{1,30})$|^([0-9]{1,30})[[:space:]]*-[[:space:]]*([0-9]{1,30})$'), NULL);
        fault := CASE WHEN item = '' THEN 'A comma has no shard beside it.'
                      WHEN bounds IS NULL THEN format('"%s" is neither a number nor a range.', item)
                      WHEN greatest(bounds[1], bounds[2]) > 65535 THEN format('"%s" is not within 0 to 65535.', item)
                      WHEN bounds[2] < bounds[1] THEN format('The range "%s" ends before it starts.', item) END;
        IF fault IS NOT NULL THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('invalid list of shards: "%s"', list), DETAIL = fault, HINT = remedy;
        END IF;
        parsed := parsed + int4multirange(int4range(bounds[1]::integer, coalesce(bounds[2], bounds[1])::integer, '[]'));
    END LOOP;
    IF upper(parsed) - 1 > (recorded_layout()).last_shard THEN
        PERFORM bad_shard(upper(parsed) - 1);
    END IF;
    RETURN parsed;
END $$;

CREATE FUNCTION snowflake_portable.show_shards(shards int4multirange) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN (SELECT string_agg(concat_ws('-', lower(run), nullif(upper(run) - 1, lower(run))), ',') FROM unnest(shards) run);
