-- Between IDs and their time, shard and sequence. STRICT or a SET clause would stop these from
-- being inlined, so a NULL goes through the arithmetic, or through the refusal, which is strict.

CREATE FUNCTION snowflake_portable.bad_id(id bigint, last_id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path FROM CURRENT AS $$
BEGIN
    RAISE numeric_value_out_of_range USING MESSAGE = format('ID %s is out of range', id),
        HINT = CASE WHEN id < 0 THEN 'Snowflake IDs are never negative.'
                    ELSE format('This layout''s IDs end at %s. Check whether the ID has another layout.', last_id) END;
END $$;

CREATE FUNCTION snowflake_portable.bad_fields(created_at timestamptz, shard bigint, sequence bigint,
        layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 1 SET search_path FROM CURRENT
    SET datestyle = 'ISO' AS $$
BEGIN
    IF created_at < layout.starts_at OR created_at >= layout.ends_at THEN
        RAISE datetime_field_overflow USING MESSAGE = format('time %s is outside the layout', created_at),
            HINT = format('Use a time from %s and before %s.', layout.starts_at, layout.ends_at);
    ELSIF shard NOT BETWEEN 0 AND layout.last_shard THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('shard %s is out of range', shard),
            HINT = format('Use a shard from 0 to %s.', layout.last_shard);
    END IF;
    RAISE numeric_value_out_of_range USING MESSAGE = format('sequence %s is out of range', sequence),
        HINT = format('Use a sequence from 0 to %s.', layout.last_sequence);
END $$;

CREATE FUNCTION snowflake_portable.checked_id(id bigint, last_id bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN id BETWEEN 0 AND last_id THEN id ELSE bad_id(id, last_id) END;

CREATE FUNCTION snowflake_portable.ms_of(id bigint, layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (layout).epoch_ms + (checked_id(id, (layout).last_id) >> (layout).low_bits) * (layout).tick_ms;

CREATE FUNCTION snowflake_portable.shard_of(id bigint, layout snowflake_portable.layout) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (checked_id(id, (layout).last_id) >> (layout).shard_shift) & (layout).last_shard;

CREATE FUNCTION snowflake_portable.sequence_of(id bigint, layout snowflake_portable.layout) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (checked_id(id, (layout).last_id) >> (layout).sequence_shift) & (layout).last_sequence;

-- The caller has checked that the fields fit.
CREATE FUNCTION snowflake_portable.id_of(tick bigint, shard bigint, sequence bigint,
        layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (tick << (layout).low_bits) | (shard << (layout).shard_shift) | (sequence << (layout).sequence_shift);

CREATE FUNCTION snowflake_portable.composed(created_at timestamptz, shard bigint, sequence bigint,
        layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE
        WHEN created_at >= (layout).starts_at AND created_at < (layout).ends_at
             AND shard >= 0 AND shard <= (layout).last_shard AND sequence >= 0 AND sequence <= (layout).last_sequence
        THEN id_of(div(microseconds(created_at) - (layout).epoch_ms * 1000, (layout).tick_ms * 1000)::bigint,
                   shard, sequence, layout)
        ELSE bad_fields(created_at, shard, sequence, layout) END;

CREATE FUNCTION snowflake_portable.first_id_at(since timestamptz, layout snowflake_portable.layout)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN since <= (layout).starts_at THEN 0
                WHEN since > (layout).last_tick_at THEN (layout).last_id
                ELSE (div(microseconds(since) - ((layout).epoch_ms * 1000 + 1), (layout).tick_ms * 1000)::bigint + 1)
                     << (layout).low_bits END;

-- Both ends are inclusive, because one past the last ID may not fit a bigint.
CREATE FUNCTION snowflake_portable.range_first(since timestamptz, until timestamptz,
        layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN until IS NOT NULL THEN first_id_at(since, layout) END;

CREATE FUNCTION snowflake_portable.range_last(since timestamptz, until timestamptz,
        layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN since IS NULL OR until IS NULL THEN NULL
                WHEN since > (layout).last_tick_at THEN -1
                WHEN until > (layout).last_tick_at THEN (layout).last_id
                ELSE first_id_at(until, layout) - 1 END;

-- Keys up to this one are taken for a sequence's, and have no time: those below 2^32, and those of
-- the layout's first minute, but never more than its first day. The extension has the same rule.
-- The planner calls it for each query by time, and would plan a body in SQL anew each time.
CREATE FUNCTION snowflake_portable.largest_small_key(layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    minute CONSTANT bigint := 59999 / layout.tick_ms + 1;
    day CONSTANT bigint := 86399999 / layout.tick_ms + 1;
BEGIN
    RETURN least(greatest(CASE WHEN minute > layout.last_tick THEN layout.last_id ELSE minute << layout.low_bits END, 4294967296),
                 CASE WHEN day > layout.last_tick THEN layout.last_id ELSE day << layout.low_bits END) - 1;
END $$;

CREATE FUNCTION @home@.snowflake_old_keys() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN greatest(largest_small_key(recorded_layout()), recorded_old_keys());

CREATE FUNCTION @home@.snowflake_timestamp(id bigint) RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN id <= @home@.snowflake_old_keys() THEN NULL ELSE time_at(ms_of(id, recorded_layout())) END;
CREATE FUNCTION @home@.snowflake_timestamp(id bigint, layout @home@.snowflake_layout) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN time_at(ms_of(id, parse_layout(layout)));

-- The second % keeps a negative key's remainder from being negative.
CREATE FUNCTION snowflake_portable.spread_shard(key bigint, first integer, count integer) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN first + (key % count + count) % count;

CREATE FUNCTION @home@.snowflake_shard(id bigint) RETURNS integer
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN CASE WHEN recorded_spread() IS NOT NULL AND id <= @home@.snowflake_old_keys()
                THEN spread_shard(id, lower(recorded_spread()), upper(recorded_spread()) - lower(recorded_spread()))
                ELSE shard_of(id, recorded_layout()) END;
CREATE FUNCTION @home@.snowflake_shard(id bigint, layout @home@.snowflake_layout) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN shard_of(id, parse_layout(layout));

CREATE FUNCTION @home@.snowflake_sequence(id bigint) RETURNS integer
    LANGUAGE sql STABLE PARALLEL SAFE RETURN sequence_of(id, recorded_layout());
CREATE FUNCTION @home@.snowflake_sequence(id bigint, layout @home@.snowflake_layout) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN sequence_of(id, parse_layout(layout));

CREATE FUNCTION @home@.snowflake_decode(id bigint,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT @home@.snowflake_timestamp(id),
           CASE WHEN id >= 0 OR recorded_spread() IS NOT NULL THEN @home@.snowflake_shard(id) END,
           CASE WHEN id >= 0 THEN @home@.snowflake_sequence(id) END;
END;
CREATE FUNCTION @home@.snowflake_decode(id bigint, layout @home@.snowflake_layout,
        OUT created_at timestamptz, OUT shard integer, OUT sequence integer)
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT time_at(ms_of(id, l)), shard_of(id, l), sequence_of(id, l) FROM parse_layout(layout) l;
END;

CREATE FUNCTION @home@.snowflake_compose(created_at timestamptz, shard bigint, sequence bigint)
    RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
    RETURN composed(created_at, shard, sequence, recorded_layout());
CREATE FUNCTION @home@.snowflake_compose(created_at timestamptz, shard bigint, sequence bigint,
        layout @home@.snowflake_layout)
    RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN composed(created_at, shard, sequence, parse_layout(layout));

CREATE FUNCTION @home@.snowflake_first_id(since timestamptz) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN first_id_at(since, recorded_layout());
CREATE FUNCTION @home@.snowflake_first_id(since timestamptz, layout @home@.snowflake_layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN first_id_at(since, parse_layout(layout));

-- NULL for an old key, so that NOT does not match it either. In a WHERE, the planner drops that arm.
-- The records are arguments, so that the planner reads each of them once.
CREATE FUNCTION snowflake_portable.is_between(id bigint, since timestamptz, until timestamptz,
        layout snowflake_portable.layout, old_keys bigint)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= range_first(since, until, layout) AND id <= range_last(since, until, layout) AND id > old_keys
        OR id <= old_keys AND NULL;

CREATE FUNCTION @home@.snowflake_between(id bigint, since timestamptz, until timestamptz)
    RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN is_between(id, since, until, recorded_layout(), @home@.snowflake_old_keys());
CREATE FUNCTION @home@.snowflake_between(id bigint, since timestamptz, until timestamptz,
        layout @home@.snowflake_layout)
    RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN id >= range_first(since, until, parse_layout(layout))
       AND id <= range_last(since, until, parse_layout(layout));
