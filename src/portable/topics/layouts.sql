-- Layouts: the presets, and their text.

-- Unix milliseconds as a time. Days are added apart, since an interval's factor is a float.
CREATE FUNCTION snowflake_portable.time_at(ms bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN timezone(interval '0', date '1970-01-01' + (ms / 86400000)::integer
                                  + (ms % 86400000) * interval '1 ms');

CREATE FUNCTION snowflake_portable.microseconds(moment timestamptz) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN extract(epoch FROM timezone(interval '0', moment)) * 1000000;

CREATE FUNCTION snowflake_portable.presets()
    RETURNS TABLE (name text, epoch_ms bigint, tick_ms integer, time_bits integer,
                   shard_bits integer, sequence_bits integer, lowest text)
    LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 13
BEGIN ATOMIC
    VALUES @presets@;
END;

CREATE FUNCTION snowflake_portable.bad_layout(problem text, remedy text) RETURNS void
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    RAISE invalid_text_representation USING MESSAGE = 'invalid layout: ' || problem, HINT = remedy;
END $$;

CREATE FUNCTION snowflake_portable.parse_epoch(typed text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT SET timezone = 'UTC' AS $$
DECLARE
    remedy CONSTANT text := 'Write an epoch as 2020-01-31, as 2020-01-31T12:00:00.000+08:00, or as Unix milliseconds.';
BEGIN
    -- Fewer digits would be seconds, and 202001311200 is a date.
    IF typed ~ '^(0|[1-9][0-9]{11,12})$' AND typed !~ '^(19|20)[0-9]{10}$' THEN
        RETURN typed::bigint;
    ELSIF typed !~* ('^[0-9]{4}-[0-9]{2}-[0-9]{2}(T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,3}){0,1}'
                     '(Z|[+-](0[0-9]|1[0-5])(:[0-5][0-9]){0,1}){0,1}){0,1}$') THEN
        PERFORM bad_layout(format('epoch "%s" is neither an ISO date or time nor Unix milliseconds', typed), remedy);
    END IF;
    -- No EXCEPTION block can catch an impossible date here: a parallel query allows none.
    IF left(typed, 4) = '0000' OR to_char(make_date(left(typed, 4)::integer, 1, 1)::timestamp + make_interval(
           months => substr(typed, 6, 2)::integer - 1, days => substr(typed, 9, 2)::integer - 1),
           'YYYY-MM-DD') <> left(typed, 10) THEN
        PERFORM bad_layout(format('epoch "%s" is an impossible date or time', typed), remedy);
    ELSIF extract(year FROM typed::timestamptz) NOT BETWEEN 1 AND 9999 THEN
        PERFORM bad_layout(format('epoch "%s" is outside the years 1 to 9999', typed), remedy);
    END IF;
    RETURN microseconds(typed::timestamptz) / 1000;
END $$;

CREATE FUNCTION snowflake_portable.make_layout(epoch_ms bigint, tick_ms integer, time_bits integer,
        shard_bits integer, sequence_bits integer, lowest text, typed text)
    RETURNS snowflake_portable.layout
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    end_of_time_ms CONSTANT bigint := 9200000000000000;
    made snowflake_portable.layout;
BEGIN
    made.printed := format('time=%s shard=%s sequence=%s tick=%s epoch=%s lowest=%s',
        time_bits, shard_bits, sequence_bits, CASE tick_ms WHEN 1000 THEN '1s' ELSE tick_ms || 'ms' END,
        to_char(timezone(interval '0', time_at(epoch_ms)), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), lowest);
    made.spellings := ARRAY[typed, made.printed];
    made.epoch_ms := epoch_ms;
    made.tick_ms := tick_ms;
    made.low_bits := shard_bits + sequence_bits;
    made.shard_shift := CASE lowest WHEN 'shard' THEN 0 ELSE sequence_bits END;
    made.sequence_shift := CASE lowest WHEN 'shard' THEN shard_bits ELSE 0 END;
    made.last_shard := (1::bigint << shard_bits) - 1;
    made.last_sequence := (1::bigint << sequence_bits) - 1;
    -- The sign bit is never used, so a 64-bit layout has one time bit less than it declares.
    made.last_tick := least(9223372036854775807 >> greatest(63 - time_bits, made.low_bits),
                            (end_of_time_ms - epoch_ms) / tick_ms - 1);
    made.last_id := (made.last_tick << made.low_bits) | ((1::bigint << made.low_bits) - 1);
    made.starts_at := time_at(epoch_ms);
    made.last_tick_at := time_at(epoch_ms + made.last_tick * tick_ms);
    made.ends_at := time_at(epoch_ms + (made.last_tick + 1) * tick_ms);
    RETURN made;
END $$;

-- A preset, the keys that the extension prints, or both. The extension reads all of it alike.
CREATE FUNCTION snowflake_portable.parse_layout(typed text) RETURNS snowflake_portable.layout
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    example CONSTANT text := 'Write a preset, keys, or both, as in ''instagram epoch=2020-01-01''.';
    words text[];
    names text[];
    chosen record;
    item text;
    key text;
    value text;
    seen text[] := '{}'::text[];
BEGIN
    IF octet_length(typed) > 1024 THEN
        PERFORM bad_layout('the text is longer than 1024 bytes', example);
    END IF;
    words := array_remove(regexp_split_to_array(
        regexp_replace(typed COLLATE "C", '[[:space:]]*=[[:space:]]*', '=', 'g'),
        E'[[:space:],;"''`\\u00a0\\u200b\\u2018\\u2019\\u201c\\u201d\\ufeff]+'), '');
    names := ARRAY(SELECT w FROM unnest(words) w WHERE strpos(w, '=') = 0);
    SELECT * INTO chosen FROM presets() WHERE name = lower(coalesce(names[1], 'default') COLLATE "C");
    IF words = '{}' THEN
        PERFORM bad_layout('the text is empty', example);
    ELSIF array_to_string(names, ' ') ~ '(^| )[0-9+-]' THEN
        PERFORM bad_layout(format('"%s" is neither a preset nor key=value', array_to_string(names, ' ')),
            'Name each field, with no space in its value, as in ''shard=10 tick=2ms epoch=2020-01-31T12:00:00''.');
    ELSIF chosen.name IS NULL THEN
        PERFORM bad_layout(format('unknown preset "%s"', names[1]),
                           (SELECT format('The presets are %s.', string_agg(name, ', ')) FROM presets()));
    ELSIF names[2] IS NOT NULL THEN
        PERFORM bad_layout(format('"%s" is a second preset', names[2]), 'Name one preset at most.');
    END IF;

    FOREACH item IN ARRAY array_remove(words, names[1]) LOOP
        key := lower(split_part(item, '=', 1) COLLATE "C");
        value := substr(item, length(key) + 2);
        IF key NOT IN ('time', 'shard', 'sequence', 'tick', 'epoch', 'lowest') THEN
            PERFORM bad_layout(format('unknown key "%s"', key),
                'The keys are time, shard and sequence, which take numbers of bits, and tick, epoch and lowest.');
        ELSIF key = ANY (seen) THEN
            PERFORM bad_layout(format('key "%s" is repeated', key), 'Give each key once.');
        ELSIF value = '' THEN
            PERFORM bad_layout(format('key "%s" has no value', key), example);
        ELSIF key = 'epoch' THEN
            chosen.epoch_ms := parse_epoch(value);
        ELSIF key = 'tick' AND value ~* '^(([1-9][0-9]{0,2}|1000)ms|1s)$' THEN
            chosen.tick_ms := coalesce(substring(lower(value) FROM '^(.*)ms$')::integer, 1000);
        ELSIF key = 'tick' THEN
            PERFORM bad_layout(format('"%s" is not a tick', value), 'Use 1ms to 1000ms, or 1s.');
        ELSIF key = 'lowest' AND lower(value) IN ('sequence', 'shard') THEN
            chosen.lowest := lower(value);
        ELSIF key = 'lowest' THEN
            PERFORM bad_layout(format('"%s" cannot be the lowest field', value), 'Use sequence or shard.');
        ELSIF key = 'time' AND value ~ '^([1-9]|[1-5][0-9]|6[0-4])$' THEN
            chosen.time_bits := value::integer;
        ELSIF key = 'shard' AND value ~ '^([12]{0,1}[0-9]|3[01])$' THEN
            chosen.shard_bits := value::integer;
        ELSIF key = 'sequence' AND value ~ '^([12]{0,1}[0-9]|3[01])$' THEN
            chosen.sequence_bits := value::integer;
        ELSE
            PERFORM bad_layout(format('"%s" is not a number of bits that the field can have', value),
                               'time takes 1 to 64 bits; shard and sequence take 0 to 31.');
        END IF;
        seen := seen || key;
    END LOOP;
    IF chosen.time_bits + chosen.shard_bits + chosen.sequence_bits > 64 THEN
        PERFORM bad_layout(format('time=%s shard=%s sequence=%s is too many bits: %s', chosen.time_bits,
                chosen.shard_bits, chosen.sequence_bits, chosen.time_bits + chosen.shard_bits + chosen.sequence_bits),
            'Use 64 bits at most. A field that you do not name has the preset''s width.');
    END IF;
    RETURN make_layout(chosen.epoch_ms, chosen.tick_ms, chosen.time_bits, chosen.shard_bits,
                       chosen.sequence_bits, chosen.lowest, typed);
END $$;

-- As text, 'default' would not equal what snowflake_current_layout() gives.
CREATE FUNCTION snowflake_portable.same_layout(one @home@.snowflake_layout, other @home@.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (parse_layout(one)).printed = (parse_layout(other)).printed;

CREATE FUNCTION snowflake_portable.other_layout(one @home@.snowflake_layout, other @home@.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN NOT same_layout(one, other);

-- The word has room for a counter of 20 bits.
CREATE FUNCTION snowflake_portable.ids_per_tick(layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((layout).last_sequence & 1048575) + 1;

CREATE FUNCTION @home@.snowflake_layout_info(layout @home@.snowflake_layout,
        OUT shards bigint, OUT ids_per_second bigint, OUT ends_at timestamptz)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT l.last_shard + 1, ids_per_tick(l) * 1000 / l.tick_ms, l.ends_at FROM parse_layout(layout) l;
END;

CREATE VIEW @home@.snowflake_layouts AS
    SELECT p.name, l.printed::@home@.snowflake_layout AS layout, i.*
    FROM presets() p, parse_layout(p.name) l, @home@.snowflake_layout_info(p.name::@home@.snowflake_layout) i;
GRANT SELECT ON @home@.snowflake_layouts TO PUBLIC;

CREATE FUNCTION @home@.snowflake_current_layout() RETURNS @home@.snowflake_layout
    LANGUAGE sql STABLE PARALLEL SAFE RETURN (recorded_layout()).printed;
