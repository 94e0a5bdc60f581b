-- snowflake 1.3, the portable edition: unique, time-ordered 64-bit IDs on PostgreSQL 14 or later.
--
--     psql "$DATABASE_URL" -1 -f snowflake.sql
--     SELECT snowflake_set_shard(5);
--     CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id());
--
-- The file is one statement, so it happens whole or not at all, whatever runs it. It takes CREATE
-- on the database. The functions go into the current schema, and what is internal into the schema
-- snowflake_portable. To update, run a newer file as the same role. The manual is docs/portable.md.
--
-- PostgreSQL Licence. Built by src/portable/build.pl from src/portable/topics: make changes there.
DO $snowflake$
DECLARE
    callers_path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home pg_catalog.name := pg_catalog.current_schema();
    owner pg_catalog.name;
    is_update boolean;
    has_home boolean;
    has_domain boolean;
    granted pg_catalog.oid[] := '{}';
    script pg_catalog.text;
BEGIN
    -- Other roles may create objects in the current schema, so it is never on the path.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, snowflake_portable, pg_temp', true);

    IF current_setting('server_version_num')::integer < 140000 THEN
        RAISE feature_not_supported USING MESSAGE = 'snowflake needs PostgreSQL 14 or later',
            HINT = format('This server is %s.', current_setting('server_version'));
    END IF;
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake')
       AND NOT EXISTS (SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner
                       WHERE nspname = 'snowflake_leaving' AND rolsuper) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database has the extension snowflake',
            HINT = 'It needs nothing more. To change editions, run src/portable/to_portable.sql.';
    END IF;
    SELECT pg_get_userbyid(nspowner) INTO owner FROM pg_namespace WHERE nspname = 'snowflake_portable';
    IF owner <> current_user THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('schema snowflake_portable belongs to role %I', owner),
            HINT = 'Run the file as that role.';
    END IF;

    is_update := to_regprocedure('snowflake_portable.edition_version()') IS NOT NULL;
    IF is_update THEN
        IF string_to_array(edition_version(), '.')::integer[]
           > string_to_array('1.3', '.')::integer[] THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('this file is version 1.3, and the database has %s', edition_version()),
                HINT = 'Run the newer file, or none.';
        END IF;
    END IF;
    -- A tool that resets a database may have dropped the functions' schema, and left the other.
    has_home := to_regproc('snowflake_portable.same_layout') IS NOT NULL;
    IF has_home THEN
        home := home_schema();
        IF NOT are_grants_lost() THEN
            granted := ARRAY(SELECT public_routines());
        END IF;
    ELSIF home IS NULL OR home ~ '^(pg_|snowflake_portable$)' THEN
        RAISE invalid_schema_name USING MESSAGE = 'there is no current schema for the functions',
            HINT = 'Run SET search_path = public first, or name another schema.';
    ELSIF owner IS NULL THEN
        CREATE SCHEMA snowflake_portable;
    END IF;

    -- A dump of the functions' schema alone restores the domain, and some of the functions.
    has_domain := has_home OR EXISTS (
        SELECT FROM pg_type t JOIN pg_proc p ON p.proargtypes[0] = t.oid AND p.proowner = t.typowner
        WHERE t.oid = to_regtype(format('%I.snowflake_layout', home)) AND pg_get_userbyid(t.typowner) = current_user
          AND p.proname = 'snowflake_id' AND strpos(p.prosrc, 'snowflake_portable.word') > 0);

    script := CASE WHEN is_update THEN '' ELSE $once$
-- What holds state, and so is made by the first install alone.

-- A parsed layout, with all that follows from it, so that the planner has only fields to pick.
CREATE TYPE snowflake_portable.layout AS (
    printed text, spellings text[], epoch_ms bigint, tick_ms bigint, low_bits integer,
    shard_shift integer, sequence_shift integer, last_shard bigint, last_sequence bigint,
    last_tick bigint, last_id bigint, starts_at timestamptz, last_tick_at timestamptz,
    ends_at timestamptz);

-- The latest ID's tick << 21 | its counter. A counter from 1 << 20 fits no layout.
CREATE SEQUENCE snowflake_portable.word MINVALUE 0 START 1048576 CACHE 1;
-- The tick that every ID is below << 21, or 0 before the first ID. In this and the next, the shift
-- absorbs what a script adds to every sequence.
CREATE SEQUENCE snowflake_portable.horizon MINVALUE 0;
-- A hash of the database in which the shard was set << 21.
CREATE SEQUENCE snowflake_portable.shard_origin MINVALUE 0;
-- It is only ever locked. A table would be published, truncated and vacuumed.
CREATE VIEW snowflake_portable.gate AS SELECT;

-- The records: functions that give a constant. They are in a schema-only dump, and cost a call
-- nothing. They are STABLE because a plan is renewed for a function that it inlined, but not for
-- one that it evaluated.
CREATE FUNCTION snowflake_portable.recorded_layout() RETURNS snowflake_portable.layout
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::snowflake_portable.layout;
CREATE FUNCTION snowflake_portable.recorded_shard() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
CREATE FUNCTION snowflake_portable.recorded_old_keys() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
CREATE FUNCTION snowflake_portable.recorded_pool() RETURNS int4multirange
    LANGUAGE sql STABLE PARALLEL SAFE RETURN '{}'::int4multirange;

$once$ END || CASE WHEN to_regclass('snowflake_portable.shard_mark') IS NOT NULL THEN '' ELSE $once$
-- The state that version 1.3 added. A first install makes it, and so does an update from 1.2.

-- One more than the shard that was set << 21, or 0.
CREATE SEQUENCE snowflake_portable.shard_mark MINVALUE 0;
-- As shard_origin, or NULL until last.sql has filled in this state.
CREATE FUNCTION snowflake_portable.recorded_origin() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
-- The shards over which the extension has spread the old keys.
CREATE FUNCTION snowflake_portable.recorded_spread() RETURNS int4range
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::int4range;

-- src/pool/fence.sql says what these hold.
CREATE SEQUENCE snowflake_portable.pool_reach MINVALUE 0;
CREATE SEQUENCE snowflake_portable.pool_mark MINVALUE 0;
CREATE FUNCTION snowflake_portable.recorded_period() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;

-- What only 1.2 called.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT oid FROM pg_proc WHERE pronamespace = 'snowflake_portable'::regnamespace
           AND proname IN ('pool_parse_shards', 'pool_show_shards', 'pool_fence', 'pool_publish', 'extensions_record')
    LOOP
        EXECUTE format('DROP FUNCTION %s', routine);
    END LOOP;
END $$;

$once$ END || $definitions$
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
    VALUES ('default', 1735689600000, 1, 41, 13, 10, 'sequence'),
           ('longlife', 1735689600000, 2, 41, 13, 10, 'sequence'),
           ('javascript', 1735689600000, 1, 41, 5, 7, 'sequence'),
           ('instagram', 1314220021721, 1, 41, 13, 10, 'sequence'),
           ('twitter', 1288834974657, 1, 41, 10, 12, 'sequence'),
           ('discord', 1420070400000, 1, 42, 10, 12, 'sequence'),
           ('sonyflake', 1409529600000, 10, 39, 16, 8, 'shard'),
           ('mastodon', 0, 1, 48, 0, 16, 'sequence'),
           ('pgedge', 1672531200000, 1, 41, 10, 12, 'sequence'),
           ('tsid', 1577836800000, 1, 42, 10, 12, 'sequence'),
           ('sonyflake2', 1735689600000, 10, 39, 16, 8, 'shard'),
           ('tiktok', 0, 1000, 32, 16, 16, 'sequence'),
           ('linkedin', 0, 1, 41, 10, 12, 'sequence');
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

-- IDs as base32, base62 and UUIDs.

-- What comes along when text is copied from a page or a file.
CREATE FUNCTION snowflake_portable.trimmed(typed text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN regexp_replace(typed COLLATE "C",
        replace('^@+|@+$', '@', E'[[:space:]\\u00a0\\u202f\\u2009\\u200b\\u200e\\u3000\\ufeff]'), '', 'g');

CREATE FUNCTION snowflake_portable.digits_of(id bigint, alphabet text, width integer) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    base CONSTANT integer := length(alphabet);
    digits text := '';
BEGIN
    id := checked_id(id, 9223372036854775807);
    FOR place IN 1..width LOOP
        digits := substr(alphabet, (id % base)::integer + 1, 1) || digits;
        id := id / base;
    END LOOP;
    RETURN digits;
END $$;

CREATE FUNCTION snowflake_portable.read_digits(typed text, alphabet text, width integer, remedy text)
    RETURNS bigint LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    base CONSTANT integer := length(alphabet);
    digits text COLLATE "C";
    id numeric := 0;
BEGIN
    IF octet_length(typed) > 1024 THEN
        RAISE invalid_text_representation USING HINT = remedy,
            MESSAGE = format('invalid base%s ID of %s bytes', base, octet_length(typed));
    END IF;
    digits := trimmed(typed);
    IF base = 32 THEN
        digits := translate(upper(digits), 'ILO-', '110');
    END IF;
    IF ltrim(digits, alphabet) = '' THEN
        FOR place IN 1..length(digits) LOOP
            id := id * base + strpos(alphabet, substr(digits, place, 1)) - 1;
        END LOOP;
        IF id > 9223372036854775807 THEN
            RAISE numeric_value_out_of_range USING HINT = remedy,
                MESSAGE = format('base%s value "%s" is too large for an ID', base, typed);
        ELSIF length(digits) BETWEEN 1 AND width THEN
            RETURN id;
        END IF;
    END IF;
    RAISE invalid_text_representation USING HINT = remedy,
        MESSAGE = format('invalid base%s ID: "%s"', base, typed);
END $$;

CREATE FUNCTION snowflake_portable.uuid_of(id bigint, layout snowflake_portable.layout) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    ms CONSTANT bigint := ms_of(id, layout);
BEGIN
    IF ms >> 48 <> 0 THEN
        RAISE datetime_field_overflow USING HINT = 'A UUIDv7 holds times from 1970 to the year 10889.',
            MESSAGE = format('the time of ID %s, %s, does not fit a UUID', id, time_at(ms));
    END IF;
    RETURN (lpad(to_hex(ms), 12, '0') || '7000'
           || to_hex((1::bigint << 63) | (id & ((1::bigint << layout.low_bits) - 1))))::uuid;
END $$;

CREATE FUNCTION snowflake_portable.read_uuid(given uuid, layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    hex CONSTANT text := replace(given::text, '-', '');
    ms CONSTANT bigint := ('x' || left(hex, 12))::bit(48)::bigint;
    tick CONSTANT bigint := (ms - layout.epoch_ms) / layout.tick_ms;
    id CONSTANT bigint := (tick << layout.low_bits)
                          | (('x' || right(hex, 16))::bit(64)::bigint & ((1::bigint << layout.low_bits) - 1));
BEGIN
    -- The way back checks the version, the variant and every unused bit at once.
    IF tick BETWEEN 0 AND layout.last_tick AND layout.epoch_ms + tick * layout.tick_ms = ms THEN
        IF uuid_of(id, layout) = given THEN
            RETURN id;
        END IF;
    END IF;
    RAISE invalid_text_representation USING MESSAGE = format('no ID maps to UUID %s', given),
        HINT = 'Use a UUID that snowflake_to_uuid() made, with the same layout.';
END $$;

CREATE FUNCTION @home@.snowflake_to_base32(id bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN digits_of(id, '0123456789ABCDEFGHJKMNPQRSTVWXYZ', 13);
CREATE FUNCTION @home@.snowflake_from_base32(base32 text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN read_digits(base32 COLLATE "C", '0123456789ABCDEFGHJKMNPQRSTVWXYZ', 13,
                       'Use 1 to 13 characters of 0-9 and A-Z without U, up to 7ZZZZZZZZZZZZ.');

CREATE FUNCTION @home@.snowflake_to_base62(id bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN digits_of(id, '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', 11);
CREATE FUNCTION @home@.snowflake_from_base62(base62 text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN read_digits(base62 COLLATE "C", '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', 11,
                       'Use 1 to 11 characters of 0-9, A-Z and a-z, up to AzL8n0Y58m7.');

CREATE FUNCTION @home@.snowflake_to_uuid(id bigint) RETURNS uuid
    LANGUAGE sql STABLE PARALLEL SAFE RETURN uuid_of(id, recorded_layout());
CREATE FUNCTION @home@.snowflake_to_uuid(id bigint, layout @home@.snowflake_layout) RETURNS uuid
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN uuid_of(id, parse_layout(layout));

CREATE FUNCTION @home@.snowflake_from_uuid(uuid uuid) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN read_uuid(uuid, recorded_layout());
CREATE FUNCTION @home@.snowflake_from_uuid(uuid uuid, layout @home@.snowflake_layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN read_uuid(uuid, parse_layout(layout));

-- The word, from which every ID is made. A call takes it with nextval. If its tick is the clock's
-- and its counter fits the layout, that is all. Otherwise the call goes through the gate, behind
-- which alone the word is set, and only ever to a later tick. So no two calls have the same word.
--
-- A commit flushes the WAL of every nextval and setval before it. So after a crash or a failover
-- the word is above each ID that a committed transaction has stored.
--
-- A transaction pays for each operator that it sets up, so these leave what they can to constants.

-- The cast rounds, so half a tick is taken off. Half a microsecond is added, so that there is no tie.
CREATE FUNCTION snowflake_portable.clock_tick() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN date_part('epoch', clock_timestamp()) * (1000.0 / (recorded_layout()).tick_ms)
           - (((recorded_layout()).epoch_ms - 0.0005) / (recorded_layout()).tick_ms + 0.5);

CREATE FUNCTION snowflake_portable.start_of(tick bigint) RETURNS bigint LANGUAGE sql STABLE
    RETURN (recorded_layout()).epoch_ms + tick * (recorded_layout()).tick_ms;

CREATE FUNCTION snowflake_portable.tick_time(tick bigint) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN time_at(start_of(tick));

CREATE FUNCTION snowflake_portable.counter(word bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN word & 2097151;

CREATE FUNCTION snowflake_portable.fits(word bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN counter(word) < ids_per_tick(recorded_layout());

-- The word has 42 bits for a tick, and the horizon is one more.
CREATE FUNCTION snowflake_portable.last_tick(layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE RETURN least((layout).last_tick, 4398046511102);

-- After ALTER SEQUENCE ... RESTART, only a scan shows a sequence's value.
CREATE FUNCTION snowflake_portable.scan_horizon() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT last_value FROM snowflake_portable.horizon);
END $$;

CREATE FUNCTION snowflake_portable.horizon_value() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN coalesce(pg_sequence_last_value('snowflake_portable.horizon'), scan_horizon());

CREATE FUNCTION snowflake_portable.horizon_tick() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN horizon_value() >> 21;

-- No ID has a later tick. It takes both sequences, so that setting one of them back is harmless.
-- In SQL, its subquery would be planned anew for each call.
CREATE FUNCTION snowflake_portable.reached_tick() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN greatest(horizon_tick() - 1, (SELECT last_value >> 21 FROM snowflake_portable.word));
END $$;

-- How far the clock may be behind the IDs: 30 days.
CREATE FUNCTION snowflake_portable.max_clock_step() RETURNS interval LANGUAGE sql IMMUTABLE
    RETURN interval '720 hours';

-- How far it may be ahead of them: five years, which no idle database or old dump should reach.
CREATE FUNCTION snowflake_portable.max_idle_time() RETURNS interval LANGUAGE sql IMMUTABLE
    RETURN interval '43848 hours';

CREATE FUNCTION snowflake_portable.ticks_in(span interval) RETURNS bigint LANGUAGE sql STABLE
    RETURN date_part('epoch', span)::bigint * 1000 / (recorded_layout()).tick_ms;

-- Whether clock_problem has nothing to say, in far less time.
CREATE FUNCTION snowflake_portable.is_clock_near(clock bigint, reached bigint) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN clock >= 0 AND greatest(clock, reached) < last_tick(recorded_layout())
       AND reached - clock < ticks_in(max_clock_step()) AND clock - reached < ticks_in(max_idle_time());

-- SQL has no monotonic clock to tell a jump from idle time. The server's start is believed.
CREATE FUNCTION snowflake_portable.last_believed(reached bigint) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN greatest(tick_time(reached), pg_postmaster_start_time());

CREATE FUNCTION snowflake_portable.clock_problem(clock bigint, reached bigint,
        OUT code text, OUT message text, OUT hint text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
BEGIN
    IF clock < 0 THEN
        code := '55S01';
        message := format('the clock, %s, is before the layout''s epoch', tick_time(clock));
        hint := 'Correct the server''s clock.';
    ELSIF tick_time(reached) > tick_time(clock) + max_clock_step() THEN
        code := '55S01';
        message := format('the clock, %s, is far behind the IDs already made, which reach %s',
                          tick_time(clock), tick_time(reached));
        hint := 'Correct the clock. If the clock is right and you keep none of those IDs, call snowflake_reset_horizon().';
    ELSIF greatest(clock, reached + 1) > last_tick(recorded_layout()) THEN
        code := '2200H';
        message := format('the layout''s time is used up at %s', tick_time(last_tick(recorded_layout()) + 1));
        hint := 'If the clock is wrong, correct it. If not, new IDs need a layout that lasts longer.';
    ELSIF horizon_tick() > 0 AND tick_time(clock) > last_believed(reached) + max_idle_time() THEN
        code := '55S02';
        message := format('the clock has jumped ahead to %s, or no ID was made since %s',
                          tick_time(clock), tick_time(reached));
        hint := 'Correct the clock. If it is right, run SELECT snowflake_advance(snowflake_first_id(now())).';
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.require_sound_clock(clock bigint, reached bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    problem CONSTANT record := clock_problem(clock, reached);
BEGIN
    IF problem.code IS NOT NULL THEN
        RAISE USING ERRCODE = problem.code, MESSAGE = problem.message, HINT = problem.hint;
    END IF;
END $$;

-- Whether someone else has set the horizon since set_word, as a data-only dump does. Both sequences may
-- then be back at an old tick, and look like an idle database's. No dump holds log_cnt: in the server's
-- sequence.c, do_setval zeroes it and nextval_internal then fills it. A server that logs every nextval
-- leaves it zero, which only costs a wait for the next tick.
CREATE FUNCTION snowflake_portable.was_horizon_set() RETURNS boolean
    LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN (SELECT log_cnt OPERATOR(pg_catalog.=) 0 FROM snowflake_portable.horizon);
END $$;

-- Behind the gate only. It gives the new word. The horizon's last step is a nextval, for was_horizon_set.
CREATE FUNCTION snowflake_portable.set_word(tick bigint, counter bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN setval('snowflake_portable.horizon', (tick << 21) | 2097151) < 0 THEN NULL
                WHEN nextval('snowflake_portable.horizon') > 0
                THEN setval('snowflake_portable.word', (tick << 21) | counter) END;

-- After a quiet tick the counter carries on, so that id % 16 stays even. It starts low enough to
-- leave a busy tick most of its range.
CREATE FUNCTION snowflake_portable.carried(counter bigint) RETURNS bigint LANGUAGE sql STABLE
    RETURN counter % greatest(ids_per_tick(recorded_layout()) / 8, 1);

-- Of the clock's tick, with a counter that fits.
CREATE FUNCTION snowflake_portable.is_current(word bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN word & -ids_per_tick(recorded_layout()) = clock_tick() << 21;

-- False if a later tick has been opened, or a script has set one of the sequences.
CREATE FUNCTION snowflake_portable.is_of_last_tick(word bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN word | 2097151 = horizon_value() - 1;

-- Ahead of the clock, or a moment old at most.
CREATE FUNCTION snowflake_portable.is_usable(word bigint, clock bigint) RETURNS boolean LANGUAGE sql VOLATILE
    RETURN clock - 20 / (recorded_layout()).tick_ms <= word >> 21 AND fits(word) AND is_of_last_tick(word)
       AND is_clock_near(clock, word >> 21);

CREATE FUNCTION snowflake_portable.is_behind(word bigint, clock bigint) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN word >> 21 < clock;

-- Behind the gate only. If another call was first, the word stays as it is.
CREATE FUNCTION snowflake_portable.caught_up(word bigint, clock bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN is_of_last_tick(word) AND pg_sequence_last_value('snowflake_portable.word') >> 21 = word >> 21
                THEN set_word(clock, carried(counter(word))) ELSE word END;

-- A word that is fit for an ID, for a call whose own is not usable. The gate is held for a moment
-- only, like a sequence's buffer, so the caller's lock_timeout is not meant for it.
CREATE FUNCTION snowflake_portable.next_word() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET lock_timeout = 0 AS $$
DECLARE
    word bigint;
    clock bigint;
    horizon bigint;
    reached bigint;
    waited_on bigint;
BEGIN
    LOOP
        BEGIN
            LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE;
            word := nextval('snowflake_portable.word');
            horizon := horizon_value();
            clock := clock_tick();
            reached := greatest(word >> 21, (horizon >> 21) - 1);
            IF NOT is_clock_near(clock, reached) THEN
                PERFORM require_sound_clock(clock, reached);
            END IF;
            IF horizon = 0 OR counter(horizon) <> 0
               OR clock > reached AND waited_on IS DISTINCT FROM reached AND was_horizon_set() THEN
                -- A script may have set both sequences back, after IDs were made in this tick.
                reached := greatest(reached, clock);
                PERFORM set_word(reached, 1048576);
                word := NULL;
            ELSIF clock > reached THEN
                -- This call ran nextval three times for one ID, so the new tick's counter leaves two
                -- out. After a spent tick, it starts at zero.
                word := set_word(clock, CASE WHEN counter(word) >= 2 AND fits(word - 2)
                                             THEN carried(counter(word) - 2) ELSE 0 END);
            ELSIF fits(word) AND is_of_last_tick(word) THEN
                NULL; -- Another call has opened the tick.
            ELSIF clock < reached AND waited_on = reached THEN
                word := set_word(reached + 1, 0);
            ELSE
                word := NULL;
            END IF;
            -- Only a rollback gives up a lock before the commit. It undoes nothing in a sequence.
            RAISE SQLSTATE '55S99';
        EXCEPTION WHEN SQLSTATE '55S99' THEN
        END;
        IF word IS NOT NULL THEN
            RETURN word;
        END IF;

        -- The tick is spent. Waiting also keeps IDs that are ahead of the clock from gaining on it.
        -- pg_sleep takes a millisecond at least, so the last of the wait is a spin.
        waited_on := reached;
        WHILE clock_tick() = clock LOOP
            IF tick_time(clock + 1) - clock_timestamp() > interval '2 ms' THEN
                PERFORM pg_sleep(0.001);
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- Takes the word's lock, so that the layout and the pool stay as they are until the commit.
CREATE FUNCTION snowflake_portable.hold_records() RETURNS void LANGUAGE sql VOLATILE
BEGIN ATOMIC
    SELECT pg_sequence_last_value('snowflake_portable.word');
END;

-- Puts every later ID above the tick. It always writes, so that the caller's commit flushes the WAL.
CREATE FUNCTION snowflake_portable.pass_tick(tick bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    -- These take the sequences' locks, for which no one may wait behind the gate.
    PERFORM hold_records(), horizon_tick();
    PERFORM pass_tick_at_gate(tick);
END $$;

CREATE FUNCTION snowflake_portable.pass_tick_at_gate(tick bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET lock_timeout = 0 AS $$
DECLARE
    was_set boolean;
    is_later boolean;
BEGIN
    BEGIN
        LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE;
        was_set := was_horizon_set();
        is_later := tick >= reached_tick();
        IF is_later THEN
            PERFORM set_word(tick, 1048576);
        END IF;
        -- set_word must not hide from next_word that the horizon was set.
        IF was_set OR NOT is_later THEN
            PERFORM setval('snowflake_portable.horizon', greatest(horizon_value(), (tick + 1) << 21));
        END IF;
        RAISE SQLSTATE '55S99';
    EXCEPTION WHEN SQLSTATE '55S99' THEN
    END;
END $$;

-- Waits out the transactions that have made IDs, and holds up new ones until this one ends. They
-- then see the records as they are, since a connection reads its invalidations with each new lock.
-- Calls queue behind a try, so each is short.
CREATE FUNCTION snowflake_portable.stop_generators() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET lock_timeout = '100ms' AS $$
BEGIN
    FOR try IN 1..20 LOOP
        BEGIN
            ALTER SEQUENCE snowflake_portable.word CACHE 1;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.4);
        END;
    END LOOP;
    RAISE lock_not_available USING MESSAGE = 'a transaction that has made IDs is still open',
        HINT = 'Try again when that transaction has ended.';
END $$;

-- Telling this database from those that its schema or its data were copied from.

-- A copy of a server's files keeps the system identifier, but Neon names each branch.
CREATE FUNCTION snowflake_portable.origin() RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    marks text := concat_ws(' ', current_database(), current_setting('neon.timeline_id', true));
BEGIN
    IF has_function_privilege('pg_control_system()', 'EXECUTE') THEN
        marks := marks || ' ' || (pg_control_system()).system_identifier;
    END IF;
    RETURN ('x' || left(encode(sha256(convert_to(marks, 'UTF8')), 'hex'), 10))::bit(40)::bigint;
END $$;

-- The shard is kept twice, each time with the origin of the database that it was set in: in records,
-- which a schema diff can overwrite, and in sequences, which a data-only dump can.
CREATE FUNCTION snowflake_portable.marked_shard() RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT nullif(last_value >> 21, 0) - 1 FROM shard_mark);
END $$;

CREATE FUNCTION snowflake_portable.marked_origin() RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT last_value >> 21 FROM shard_origin);
END $$;

-- Where the two differ, the one that was set here wins. If that is both or neither, the result is NULL.
-- It is declared IMMUTABLE so that the planner calls it, and a call for an ID does not. Whatever
-- changes the answer also replaces a record, and that renews the plan.
CREATE FUNCTION snowflake_portable.choose_shard(shard bigint, set_in bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF (SELECT last_value >> 21 IN (0, shard + 1) FROM shard_mark) THEN
        RETURN shard;
    END IF;
    RETURN CASE WHEN (set_in = origin()) = (marked_origin() = origin()) THEN NULL
                WHEN set_in = origin() THEN shard ELSE marked_shard() END;
END $$;

CREATE FUNCTION snowflake_portable.database_shard() RETURNS bigint
    LANGUAGE sql STABLE RETURN choose_shard(recorded_shard(), recorded_origin());

-- RESTART, unlike setval, is undone by a rollback.
CREATE FUNCTION snowflake_portable.record_shard(shard bigint, set_in bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('ALTER SEQUENCE shard_mark RESTART %s', coalesce(shard + 1, 0) << 21);
    EXECUTE format('ALTER SEQUENCE shard_origin RESTART %s', set_in << 21);
    PERFORM write_record('recorded_shard', shard), write_record('recorded_origin', set_in);
END $$;

-- From PostgreSQL 19, a subscription FOR ALL SEQUENCES sets each sequence to the publisher's value,
-- unless the two are defined differently. So ours have a minimum of this database's own.
CREATE FUNCTION snowflake_portable.unmarked_sequences() RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT seqrelid::regclass FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
    WHERE relnamespace = 'snowflake_portable'::regnamespace AND seqmin <> -origin()
      AND current_setting('server_version_num')::integer >= 190000;
END $$;

CREATE FUNCTION snowflake_portable.mark_sequences() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    sequence regclass;
BEGIN
    FOR sequence IN SELECT unmarked_sequences() LOOP
        IF sequence IN ('word'::regclass, 'horizon'::regclass) THEN
            PERFORM stop_generators();
        END IF;
        EXECUTE format('ALTER SEQUENCE %s MINVALUE %s', sequence, -origin());
    END LOOP;
END $$;

-- Making IDs.

CREATE FUNCTION snowflake_portable.shard_problem(shard numeric, OUT code text, OUT message text, OUT hint text)
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF shard IS NULL AND recorded_shard() <> marked_shard() THEN
        code := '55000';
        message := format('this database''s schema says that its shard is %s, and its data says %s',
                          recorded_shard(), marked_shard());
        hint := 'One of them was copied from another database. Pass the right one to snowflake_set_shard().';
    ELSIF shard IS NULL THEN
        code := '55000';
        message := 'this database has no shard';
        hint := 'Run SELECT snowflake_set_shard(1), or SET snowflake.shard_id = 1. Give each database its own.';
    ELSIF shard NOT BETWEEN 0 AND (recorded_layout()).last_shard THEN
        code := '22003';
        message := format('shard %s is out of range', shard);
        hint := format('Use a shard from 0 to %s.', (recorded_layout()).last_shard);
    ELSIF recorded_pool() @> shard::integer THEN
        code := '55S03';
        message := format('shard %s is in the pool', shard);
        hint := 'The pool''s shards are for applications. Use another, or change the pool with snowflake_set_pool().';
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.bad_shard(shard numeric) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    problem CONSTANT record := shard_problem(shard);
BEGIN
    RAISE USING ERRCODE = problem.code, MESSAGE = problem.message, HINT = problem.hint;
END $$;

CREATE FUNCTION snowflake_portable.checked_shard(shard bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN shard >= 0 AND shard <= (recorded_layout()).last_shard
                     AND (isempty(recorded_pool()) OR NOT recorded_pool() @> (shard & 2147483647)::integer)
                THEN shard ELSE bad_shard(shard) END;

CREATE FUNCTION snowflake_portable.parse_shard(setting text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    typed CONSTANT text := trimmed(setting);
BEGIN
    IF typed = '' THEN
        RETURN database_shard();
    ELSIF typed ~ '^-{0,1}[0-9]{1,18}$' THEN
        RETURN typed::bigint;
    ELSIF typed ~ '^-{0,1}[0-9]+$' THEN
        RETURN bad_shard(typed::numeric);
    ELSIF typed ~ '^[0-9]+[[:space:]]*-[[:space:]]*[0-9]+$' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid value for snowflake.shard_id: "%s"', setting),
            DETAIL = 'The portable edition takes no range: its shards share one counter, so a range would be no faster.',
            HINT = 'Set snowflake.shard_id to a single shard, or reset it.';
    ELSIF lower(typed) = 'auto' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'snowflake.shard_id is "auto", but the portable edition has no leases',
            HINT = 'Set snowflake.shard_id to a number, or reset it.';
    END IF;
    RAISE invalid_parameter_value USING MESSAGE = format('invalid value for snowflake.shard_id: "%s"', setting),
        HINT = 'Run SET snowflake.shard_id = 1, or reset it. Give each database its own.';
END $$;

CREATE FUNCTION snowflake_portable.shard_for(setting text) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN setting IS NULL OR setting = '' THEN database_shard()
                WHEN octet_length(setting) < 10 AND ltrim(setting, '0123456789') = '' THEN setting::bigint
                ELSE parse_shard(setting) END;

CREATE FUNCTION snowflake_portable.default_shard() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN shard_for(current_setting('snowflake.shard_id', true));

CREATE FUNCTION snowflake_portable.is_setting_empty() RETURNS boolean LANGUAGE sql STABLE
    RETURN coalesce(current_setting('snowflake.shard_id', true), '') = '';

CREATE FUNCTION snowflake_portable.require_layout(layout text, shard bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    wanted CONSTANT text := (parse_layout(layout)).printed;
BEGIN
    IF wanted <> (recorded_layout()).printed THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database''s layout is not "%s"', wanted),
            DETAIL = format('It is "%s".', (recorded_layout()).printed),
            HINT = 'Call snowflake_set_layout() with that layout before the first ID, or correct the call.';
    END IF;
    RETURN shard;
END $$;

-- The shard, if the database has the layout. The usual spellings of it are not parsed.
CREATE FUNCTION snowflake_portable.shard_in(layout text, shard bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN layout = ANY ((recorded_layout()).spellings) THEN shard
                ELSE require_layout(layout, shard) END;

-- Where the sequence is last, the counter is in its place already, and only the tick has to move.
CREATE FUNCTION snowflake_portable.word_id(word bigint, shard bigint) RETURNS bigint LANGUAGE sql STABLE
    RETURN (shard << (recorded_layout()).shard_shift) | CASE (recorded_layout()).sequence_shift
        WHEN 0 THEN word + (word >> 21) * (id_of(1, 0, 0, recorded_layout()) - 2097152)
        ELSE id_of(word >> 21, 0, counter(word), recorded_layout()) END;

-- For a word that is not of the clock's tick, or is spent. A busy database comes here once a tick.
-- Each transaction sets up anew every expression that it runs, so what is rare is left to next_word.
CREATE FUNCTION snowflake_portable.slow_id(word bigint, shard bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    clock bigint := snowflake_portable.clock_tick();
BEGIN
    IF NOT snowflake_portable.is_usable(word, clock) THEN
        -- Often, another call has just opened the tick.
        word := pg_catalog.nextval('snowflake_portable.word');
        IF NOT snowflake_portable.is_current(word) THEN
            word := snowflake_portable.next_word();
        END IF;
    ELSIF snowflake_portable.is_behind(word, clock) THEN
        BEGIN
            -- A queue at the gate outlasts a tick, and so never ends. While another call is there,
            -- the word will do as it is.
            LOCK snowflake_portable.gate IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
            word := snowflake_portable.caught_up(word, clock);
            RAISE SQLSTATE '55S99';
        EXCEPTION WHEN SQLSTATE '55S99' OR lock_not_available THEN
        END;
    END IF;
    RETURN snowflake_portable.word_id(word, shard);
END $$;

CREATE FUNCTION snowflake_portable.id_from(word bigint, shard bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN CASE WHEN is_current(word) THEN word_id(word, checked_shard(shard))
                ELSE slow_id(word, checked_shard(shard)) END;

CREATE FUNCTION snowflake_portable.id_by_setting(word bigint) RETURNS bigint LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    shard bigint := snowflake_portable.default_shard();
BEGIN
    RETURN snowflake_portable.id_from(word, shard);
END $$;

-- A SET clause would double the cost of a call, so these bodies qualify every name and have no
-- operator. The word is taken first: its lock brings the records up to date for what follows.
CREATE FUNCTION @home@.snowflake_id() RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    word bigint := pg_catalog.nextval('snowflake_portable.word');
BEGIN
    -- One expression, as each takes a snapshot. The planner checks the recorded shard once.
    RETURN CASE WHEN snowflake_portable.is_setting_empty()
                THEN snowflake_portable.id_from(word, snowflake_portable.database_shard())
                ELSE snowflake_portable.id_by_setting(word) END;
END $$;

CREATE FUNCTION @home@.snowflake_id(shard bigint) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    word bigint := pg_catalog.nextval('snowflake_portable.word');
BEGIN
    RETURN snowflake_portable.id_from(word, shard);
END $$;

CREATE FUNCTION @home@.snowflake_id(layout @home@.snowflake_layout) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    word bigint := pg_catalog.nextval('snowflake_portable.word');
    shard bigint := snowflake_portable.default_shard();
BEGIN
    shard := snowflake_portable.shard_in(layout::pg_catalog.text, shard);
    RETURN snowflake_portable.id_from(word, shard);
END $$;

CREATE FUNCTION @home@.snowflake_id(shard bigint, layout @home@.snowflake_layout) RETURNS bigint
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER AS $$
DECLARE
    word bigint := pg_catalog.nextval('snowflake_portable.word');
BEGIN
    shard := snowflake_portable.shard_in(layout::pg_catalog.text, shard);
    RETURN snowflake_portable.id_from(word, shard);
END $$;

CREATE FUNCTION @home@.snowflake_nextval() RETURNS bigint LANGUAGE sql VOLATILE
    RETURN @home@.snowflake_id();
CREATE FUNCTION @home@.snowflake_nextval(shard bigint) RETURNS bigint LANGUAGE sql VOLATILE
    RETURN @home@.snowflake_id(shard);

CREATE FUNCTION snowflake_portable.batch(count bigint, shard bigint) RETURNS SETOF bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    word bigint;
BEGIN
    PERFORM checked_shard(shard);
    IF count NOT BETWEEN 0 AND 100000000 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('batch count %s is out of range', count),
            HINT = 'Ask for 0 to 100000000 IDs at a time.';
    END IF;
    FOR n IN 1..count LOOP
        word := nextval('snowflake_portable.word');
        RETURN NEXT id_from(word, shard);
    END LOOP;
    -- The caller may store these elsewhere, and write nothing here that would flush the word's WAL.
    IF count > 0 THEN
        PERFORM pass_tick(-1);
    END IF;
END $$;

CREATE FUNCTION @home@.snowflake_nextval_batch(count bigint) RETURNS SETOF bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER
BEGIN ATOMIC
    SELECT batch(count, default_shard());
END;
CREATE FUNCTION @home@.snowflake_nextval_batch(count bigint, shard bigint) RETURNS SETOF bigint
    LANGUAGE sql VOLATILE STRICT SECURITY DEFINER
BEGIN ATOMIC
    SELECT batch(count, shard);
END;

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

-- What the file asks of the edition that it finds, and the rights that it leaves.

CREATE FUNCTION snowflake_portable.edition_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE RETURN '1.3';

CREATE FUNCTION snowflake_portable.home_schema() RETURNS name
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT nspname FROM pg_proc p JOIN pg_type t ON t.oid = p.proargtypes[0]
                JOIN pg_namespace n ON n.oid = t.typnamespace
            WHERE p.oid = 'snowflake_portable.same_layout'::regproc);
END $$;

CREATE FUNCTION snowflake_portable.public_routines() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT routine::oid
    FROM unnest(ARRAY['%1$I.snowflake_layout_info(%1$I.snowflake_layout)',
        '%1$I.snowflake_current_layout()',
        '%1$I.snowflake_old_keys()',
        '%1$I.snowflake_timestamp(bigint)',
        '%1$I.snowflake_timestamp(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_shard(bigint)',
        '%1$I.snowflake_shard(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_sequence(bigint)',
        '%1$I.snowflake_sequence(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_decode(bigint)',
        '%1$I.snowflake_decode(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_compose(timestamptz, bigint, bigint)',
        '%1$I.snowflake_compose(timestamptz, bigint, bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_first_id(timestamptz)',
        '%1$I.snowflake_first_id(timestamptz, %1$I.snowflake_layout)',
        '%1$I.snowflake_between(bigint, timestamptz, timestamptz)',
        '%1$I.snowflake_between(bigint, timestamptz, timestamptz, %1$I.snowflake_layout)',
        '%1$I.snowflake_to_base32(bigint)',
        '%1$I.snowflake_from_base32(text)',
        '%1$I.snowflake_to_base62(bigint)',
        '%1$I.snowflake_from_base62(text)',
        '%1$I.snowflake_to_uuid(bigint)',
        '%1$I.snowflake_to_uuid(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_from_uuid(uuid)',
        '%1$I.snowflake_from_uuid(uuid, %1$I.snowflake_layout)',
        '%1$I.snowflake_id()',
        '%1$I.snowflake_id(bigint)',
        '%1$I.snowflake_id(%1$I.snowflake_layout)',
        '%1$I.snowflake_id(bigint, %1$I.snowflake_layout)',
        '%1$I.snowflake_nextval()',
        '%1$I.snowflake_nextval(bigint)',
        '%1$I.snowflake_nextval_batch(bigint)',
        '%1$I.snowflake_nextval_batch(bigint, bigint)',
        '%1$I.snowflake_set_layout(%1$I.snowflake_layout)',
        '%1$I.snowflake_set_shard(bigint)',
        '%1$I.snowflake_set_old_keys(bigint)',
        '%1$I.snowflake_advance(bigint)',
        '%1$I.snowflake_reset_horizon()',
        '%1$I.snowflake_reserve(integer, bigint, bigint, bigint, text)',
        '%1$I.snowflake_set_pool(text, interval, timestamptz, boolean)',
        '%1$I.snowflake_check()']) signature,
         to_regprocedure(format(signature, home_schema())) routine
    WHERE routine IS NOT NULL;
END $$;

CREATE FUNCTION snowflake_portable.has_operator(implementation regproc) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_operator WHERE oprcode = implementation);
END $$;

-- Replaces one of the records.
CREATE FUNCTION snowflake_portable.write_record(name text, value anyelement) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION snowflake_portable.%I() RETURNS %s '
                   'LANGUAGE sql STABLE PARALLEL SAFE RETURN %L::%2$s', name, pg_typeof(value), value);
END $$;

-- A restore with --no-privileges leaves every function open to every role.
CREATE FUNCTION snowflake_portable.are_grants_lost() RETURNS boolean LANGUAGE sql STABLE
    RETURN has_function_privilege('public', 'snowflake_portable.write_record(text, anyelement)', 'EXECUTE');

-- The first step of each function that is by grant. The current user is then the edition's owner.
CREATE FUNCTION snowflake_portable.require_admin(caller text) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF are_grants_lost() AND NOT pg_has_role(
           coalesce(nullif(current_setting('role'), 'none'), session_user), current_user, 'MEMBER') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', caller),
            HINT = 'The database was restored without its grants. Run snowflake.sql again, as their owner.';
    ELSIF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING MESSAGE = format('cannot execute %s() on a standby', caller),
            HINT = 'Call it on the primary.';
    ELSIF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING HINT = 'Call it in a read-write transaction.',
            MESSAGE = format('cannot execute %s() in a read-only transaction', caller);
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.require_own_objects() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    foreign_one text := (
        SELECT min(oid::regprocedure::text) FROM pg_proc
        WHERE (oid IN (SELECT public_routines()) OR pronamespace = 'snowflake_portable'::regnamespace)
          AND pg_get_userbyid(proowner) <> current_user);
BEGIN
    IF foreign_one IS NOT NULL THEN
        RAISE insufficient_privilege USING MESSAGE = format('function %s belongs to another role', foreign_one),
            HINT = 'Drop or rename it, and run the file again.';
    ELSIF EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e'
                                          AND objid = 'snowflake_portable.word'::regclass) THEN
        RAISE feature_not_supported USING MESSAGE = 'this file cannot be the script of an extension',
            DETAIL = 'A dump would leave out the layout and the generator''s state.',
            HINT = 'Let the extension define a procedure that runs the file, as docs/portable.md shows for pg_tle.';
    END IF;
END $$;

-- Takes from everyone but the owner what they hold, which default privileges may have given them.
CREATE FUNCTION snowflake_portable.revoke_from_others(privileges text, object text, acl aclitem[]) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('REVOKE %s ON %s FROM %s CASCADE', privileges, object, array_to_string('PUBLIC'::text || ARRAY(
        SELECT DISTINCT grantee::regrole::text FROM aclexplode(acl)
        WHERE grantee <> 0 AND pg_get_userbyid(grantee) <> current_user), ', '));
END $$;

-- Any role may make and read IDs, and dump the database. The public routines in `granted` were
-- there before, and keep what they have.
CREATE FUNCTION snowflake_portable.settle_grants(granted oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    by_grant CONSTANT name[] := ARRAY['write_record',
        'snowflake_set_layout',
        'snowflake_set_shard',
        'snowflake_set_old_keys',
        'snowflake_advance',
        'snowflake_reset_horizon',
        'pool_claim',
        'pool_stop_generators',
        'pool_record_history',
        'pool_pick',
        'snowflake_reserve',
        'snowflake_set_pool',
        'pool_handover',
        'pool_create_tables'];
    internal CONSTANT oid := 'snowflake_portable'::regnamespace;
    object record;
BEGIN
    FOR object IN
        SELECT 'ROUTINE ' || oid::regprocedure AS name, proname, proacl FROM pg_proc
        WHERE (pronamespace = internal OR oid IN (SELECT public_routines())) AND oid <> ALL (granted)
    LOOP
        IF object.proname = ANY (by_grant) THEN
            PERFORM revoke_from_others('ALL', object.name, object.proacl);
        ELSE
            EXECUTE format('GRANT EXECUTE ON %s TO PUBLIC', object.name);
        END IF;
    END LOOP;
    PERFORM revoke_from_others(CASE relkind WHEN 'S' THEN 'USAGE, UPDATE' ELSE 'ALL' END, oid::regclass::text, relacl)
    FROM pg_class WHERE relnamespace = internal AND (relkind = 'S' OR relname = 'gate');
    PERFORM revoke_from_others('CREATE', 'SCHEMA snowflake_portable', nspacl) FROM pg_namespace WHERE oid = internal;
    GRANT USAGE ON SCHEMA snowflake_portable TO PUBLIC;
    GRANT SELECT ON ALL SEQUENCES IN SCHEMA snowflake_portable TO PUBLIC;
END $$;

-- Setting the layout, the shard and the old keys, and moving the horizon.

CREATE FUNCTION snowflake_portable.record_layout(layout snowflake_portable.layout) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    layout.spellings := ARRAY(
        SELECT unnest(layout.spellings)
        UNION SELECT name FROM presets() WHERE (parse_layout(name)).printed = layout.printed ORDER BY 1);
    PERFORM write_record('recorded_layout', layout);
END $$;

-- A dump of the functions' schema alone has no records, so a comment there repeats how to read IDs.
CREATE FUNCTION snowflake_portable.copy_records_home() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('COMMENT ON DOMAIN %I.snowflake_layout IS %L', home_schema(), json_strip_nulls(json_build_object(
        'layout', (recorded_layout()).printed, 'old_keys', recorded_old_keys(), 'spread', show_shards(multirange(recorded_spread())))));
END $$;

CREATE FUNCTION snowflake_portable.require_old_keys_past(largest bigint, layout snowflake_portable.layout)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    present CONSTANT bigint := composed(clock_timestamp(), 0, 0, layout);
BEGIN
    IF largest >= present THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('old keys cannot reach %s', largest),
            DETAIL = format('New IDs start at %s, and would count as old.', present),
            HINT = 'Check the number and the clock, or choose a layout with an earlier epoch.';
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.require_no_ids(layout snowflake_portable.layout) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF horizon_tick() > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot change the layout to "%s"', layout.printed),
            DETAIL = 'This database has made IDs in another layout, and new ones could repeat them.',
            HINT = 'If you keep none of those IDs, call snowflake_reset_horizon() first.';
    END IF;
END $$;

CREATE FUNCTION @home@.snowflake_set_layout(layout @home@.snowflake_layout) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    wanted CONSTANT snowflake_portable.layout := parse_layout(layout);
    ends_at CONSTANT timestamptz := time_at(wanted.epoch_ms + (last_tick(wanted) + 1) * wanted.tick_ms);
BEGIN
    PERFORM require_admin('snowflake_set_layout');
    IF clock_timestamp() < wanted.starts_at THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the layout''s epoch, %s, is in the future', wanted.starts_at),
            HINT = 'Choose an epoch in the past. The layout can still be used to decode.';
    ELSIF clock_timestamp() >= ends_at THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the layout''s time was used up at %s', ends_at),
            HINT = 'Choose a later epoch, a longer tick or more time bits. The layout can still be used to decode.';
    ELSIF composed(clock_timestamp(), 0, 0, wanted) <= largest_small_key(wanted) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the layout''s epoch, %s, is too recent', wanted.starts_at),
            DETAIL = format('Keys up to %s are taken for a sequence''s and have no time, and today''s IDs '
                            'would be among them.', largest_small_key(wanted)),
            HINT = 'Choose an epoch that is at least a day in the past.';
    ELSIF wanted.printed = (recorded_layout()).printed THEN
        RETURN;
    END IF;
    PERFORM require_old_keys_past(recorded_old_keys(), wanted);
    -- The first look keeps a refusal from stalling a busy database; the second shuts out a first ID.
    PERFORM require_no_ids(wanted);
    PERFORM stop_generators();
    PERFORM require_no_ids(wanted);
    -- A sequence that restarts gets a new file, so a rollback also undoes IDs of the new layout.
    ALTER SEQUENCE snowflake_portable.word RESTART;
    ALTER SEQUENCE snowflake_portable.horizon RESTART;
    PERFORM record_layout(wanted);
    PERFORM copy_records_home();
END $$;

CREATE FUNCTION @home@.snowflake_set_shard(shard bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_set_shard');
    IF shard IS NOT NULL THEN
        PERFORM checked_shard(shard);
    END IF;
    IF NOT is_setting_empty() AND shard <> default_shard() THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s would not be used, as snowflake.shard_id is %s', shard, default_shard()),
            HINT = 'Reset that setting. If it is the server''s, run ALTER DATABASE ... SET snowflake.shard_id = '''', and reconnect.';
    END IF;
    PERFORM mark_sequences();
    -- A call that is planned during the commit must not see the old record beside the new sequence.
    IF shard <> recorded_shard() THEN
        PERFORM stop_generators();
    END IF;
    PERFORM record_shard(shard, origin());
END $$;

CREATE FUNCTION @home@.snowflake_set_old_keys(largest bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    small CONSTANT bigint := largest_small_key(recorded_layout());
BEGIN
    PERFORM require_admin('snowflake_set_old_keys');
    PERFORM require_old_keys_past(largest, recorded_layout());
    IF recorded_spread() IS NOT NULL AND greatest(largest, small) <> greatest(recorded_old_keys(), small) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot change the bound on old keys from %s to %s',
                             greatest(recorded_old_keys(), small), greatest(largest, small)),
            DETAIL = 'Old keys are spread, so keys between the two would change their shard.',
            HINT = 'Keep the bound, or change it under the extension, which looks for such keys.';
    END IF;
    PERFORM write_record('recorded_old_keys', largest);
    PERFORM copy_records_home();
END $$;

CREATE FUNCTION @home@.snowflake_advance(id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    made_at timestamptz;
BEGIN
    PERFORM require_admin('snowflake_advance');
    PERFORM hold_records();
    made_at := time_at(ms_of(id, recorded_layout()));
    IF made_at > clock_timestamp() + interval '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ID %s is %s s ahead of the clock', id,
                             round((microseconds(made_at) - microseconds(clock_timestamp())) / 1000000, 3)),
            DETAIL = format('Its time is %s.', made_at),
            HINT = 'The limit is one hour. Check the clock, and that the ID has this database''s layout.';
    END IF;
    PERFORM pool_advance(ms_of(id, recorded_layout()));
    PERFORM pass_tick(id >> (recorded_layout()).low_bits);
END $$;

CREATE FUNCTION @home@.snowflake_reset_horizon() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_reset_horizon');
    PERFORM stop_generators();
    ALTER SEQUENCE snowflake_portable.horizon RESTART;
    PERFORM setval('snowflake_portable.word', (greatest(clock_tick(), 0) << 21) | 1048576);
END $$;

-- What the pool, which both editions share, asks of this one.

CREATE FUNCTION snowflake_portable.pool_grid(OUT layout text, OUT epoch_ms bigint, OUT tick_ms bigint, OUT end_ms bigint)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM hold_records();
    layout := (recorded_layout()).printed;
    epoch_ms := (recorded_layout()).epoch_ms;
    tick_ms := (recorded_layout()).tick_ms;
    end_ms := start_of(last_tick(recorded_layout()) + 1);
END $$;

CREATE FUNCTION snowflake_portable.pool_clock() RETURNS bigint
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    now_ms CONSTANT bigint := floor(microseconds(clock_timestamp()) / 1000);
BEGIN
    PERFORM require_sound_clock(
        floor((now_ms - (recorded_layout()).epoch_ms)::numeric / (recorded_layout()).tick_ms)::bigint, reached_tick());
    RETURN now_ms;
END $$;

CREATE FUNCTION snowflake_portable.pool_own_shards() RETURNS int4multirange LANGUAGE sql STABLE
    RETURN int4multirange(int4range(0, least((recorded_layout()).last_shard + 1, 2147483647)::integer));

CREATE FUNCTION snowflake_portable.pool_claim(shard integer, INOUT start_ms bigint, INOUT end_ms bigint)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    start_ms := greatest(start_ms, start_of(reached_tick() + 1));
    -- A grant counts as an ID, which fixes the layout and shows that time is passing.
    IF horizon_tick() = 0 OR tick_time(horizon_tick()) < clock_timestamp() - interval '1 minute' THEN
        PERFORM pass_tick(greatest(clock_tick() - 1, 0));
    END IF;
END $$;

-- The period is NULL if no pool has been set.
CREATE FUNCTION snowflake_portable.pool_definition(OUT shards int4multirange, OUT period_ms bigint)
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    shards := recorded_pool();
    period_ms := recorded_period();
    IF period_ms IS NULL AND pool_has_logged_tables() THEN
        period_ms := (SELECT s.period_ms FROM pool_settings s);
    END IF;
END $$;

-- A transaction that has made IDs may not have seen the new record, so it must end before a shard enters
-- the pool. Waiting for that holds up new IDs, and so is left to the commit, by a deferred trigger.
CREATE FUNCTION snowflake_portable.pool_stop_generators() RETURNS trigger
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM stop_generators();
    RETURN NULL;
END $$;

CREATE FUNCTION snowflake_portable.pool_write_record(shards int4multirange, period_ms bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    -- This fires the trigger.
    UPDATE pool_settings SET is_the_row = true WHERE NOT shards <@ recorded_pool();
    PERFORM write_record('recorded_pool', shards), write_record('recorded_period', period_ms);
END $$;

CREATE FUNCTION snowflake_portable.pool_admit(shards int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_set_pool');
    IF shards @> least(default_shard(), 2147483647)::integer OR shards @> database_shard()::integer THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database''s own shard cannot be in the pool',
            DETAIL = format('Its shard is %s.', default_shard()),
            HINT = 'Leave that shard out, or choose another with snowflake_set_shard().';
    END IF;
END $$;

-- The record keeps the generator off the pooled shards. There is one word for all shards, so all of
-- them go on after the last span of those that were removed.
CREATE FUNCTION snowflake_portable.pool_keep_server_off(shards int4multirange, removed int4multirange,
        removed_end_ms bigint, limit_ms bigint)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF removed_end_ms > start_of(reached_tick()) THEN
        PERFORM pass_tick((removed_end_ms - 1 - (recorded_layout()).epoch_ms) / (recorded_layout()).tick_ms);
    END IF;
END $$;

-- No other database knows of the pool.
CREATE FUNCTION snowflake_portable.pool_is_settled(shards int4multirange) RETURNS boolean
    LANGUAGE sql IMMUTABLE RETURN true;

-- A timeout during a commit's wait for the synchronous standbys is only a warning.
CREATE FUNCTION snowflake_portable.pool_confirm() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF clock_timestamp() - statement_timestamp() >= nullif(current_setting('statement_timeout'), '0')::interval THEN
        RAISE query_canceled USING MESSAGE = 'the reservation may not have reached the synchronous standbys',
            HINT = 'Call it again.';
    END IF;
END $$;

-- Noticing that grants may have been lost, and going on after them.

-- It is only ever locked.
-- Since 1.3.
CREATE VIEW snowflake_portable.pool_gate AS SELECT;

-- The reach: a time by which every span has ended. It is all that a grant makes durable. In this
-- sequence and the next, the shift absorbs what a script adds to every sequence.
CREATE FUNCTION snowflake_portable.pool_reach_ms() RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN (SELECT last_value >> 19 FROM pool_reach);
END
$$;

-- It always writes, so that the caller's commit waits for the disk and the synchronous standbys.
CREATE FUNCTION snowflake_portable.pool_extend_reach(reach_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    stored bigint;
BEGIN
    LOCK pool_gate IN SHARE UPDATE EXCLUSIVE MODE;
    -- This is quicker than a query, but NULL for a sequence that has been restarted.
    stored := pg_sequence_last_value('pool_reach');
    IF stored IS NULL THEN
        stored := pool_reach_ms() << 19;
    END IF;
    stored := setval('pool_reach', greatest(stored, reach_ms << 19));
    -- Only a rollback gives up a lock before the commit. It undoes nothing in a sequence.
    RAISE SQLSTATE '55S99';
EXCEPTION WHEN SQLSTATE '55S99' THEN
END
$$;

-- It has 41 bits, and the highest is set. Hash partitions rely on this hash, so no version changes it,
-- and for integers it is the same on every machine. That of no shards ignores its seed.
CREATE FUNCTION snowflake_portable.pool_fingerprint(shards int4multirange, period_ms bigint)
    RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
    RETURN (pg_catalog.hash_multirange_extended(shards, period_ms) # period_ms)
           & 1099511627775 | 1099511627776;

CREATE FUNCTION snowflake_portable.pool_is_marked(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN (SELECT last_value >> 21 FROM pool_mark) = fingerprint;
END
$$;

-- The record is part of the schema, so it also reaches databases that must not grant its shards. It
-- counts only if the data names it too. Either place will do: a crash empties the table, and a seed
-- file can set the sequence.
CREATE FUNCTION snowflake_portable.pool_was_set_here(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    IF fingerprint IS NULL OR NOT pool_exists() THEN
        RETURN false;
    ELSIF pool_is_marked(fingerprint) OR pool_has_logged_tables() THEN
        RETURN true;
    ELSIF pg_is_in_recovery() THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pool_settings WHERE record_mark = fingerprint);
END
$$;

-- Changes whenever grants may have been lost: at a restart, a copy of the database, and a restore,
-- which gives the tables new files or the settings' row a new writer.
CREATE FUNCTION snowflake_portable.pool_history(writer xid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), writer,
                     pg_relation_filepath('snowflake_portable.pool_settings'),
                     pg_relation_filepath('snowflake_portable.pool_spans'));
END
$$;

CREATE FUNCTION snowflake_portable.pool_is_unbroken(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pool_settings WHERE record_mark = fingerprint AND history = pool_history(xmin));
END
$$;

-- NULL unless the pool is unbroken and marked. Every grant asks, so this is one query.
CREATE FUNCTION snowflake_portable.pool_valid_fence_ms(fingerprint bigint, OUT fence_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    SELECT s.fence_ms INTO fence_ms FROM pool_settings s
    WHERE record_mark = fingerprint AND history = pool_history(xmin)
      AND record_mark = (SELECT last_value >> 21 FROM pool_mark);
END
$$;

-- False if rows have been deleted, or a restore has brought only some of them.
CREATE FUNCTION snowflake_portable.pool_is_whole() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pool_settings WHERE span_count <= (SELECT count(*) FROM pool_spans));
END
$$;

-- The last step of every change. It says that the record is this database's and that the tables know
-- of every span, and puts what they know into the reach.
CREATE FUNCTION snowflake_portable.pool_record_history() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    fingerprint CONSTANT bigint := (SELECT pool_fingerprint(shards, period_ms) FROM pool_definition());
BEGIN
    -- The first update makes this subtransaction the row's xmin.
    UPDATE pool_settings SET span_count = (SELECT count(*) FROM pool_spans) WHERE is_the_row;
    UPDATE pool_settings SET history = pool_history(xmin), record_mark = fingerprint WHERE is_the_row;
    IF NOT pool_is_marked(fingerprint) THEN
        -- RESTART, unlike setval, is undone by a rollback.
        EXECUTE format('ALTER SEQUENCE pool_mark RESTART %s', fingerprint << 21);
    END IF;
    PERFORM pool_extend_reach(greatest(fence_ms, (SELECT max(end_ms) FROM pool_spans WHERE is_pooled)))
    FROM pool_settings;
END
$$;

-- Changes of the pool take turns, and each sees the record that the last one wrote. Grants do not wait.
CREATE FUNCTION snowflake_portable.pool_lock_settings() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    LOCK pool_spans IN ROW EXCLUSIVE MODE;
    LOCK pool_settings IN SHARE UPDATE EXCLUSIVE MODE;
    INSERT INTO pool_settings (period_ms, fence_ms, history) VALUES (0, 0, '') ON CONFLICT DO NOTHING;
END
$$;

-- If grants may have been lost, keeps new spans from starting within the period, and puts back the
-- rows that are missing. The settings must be locked.
CREATE FUNCTION snowflake_portable.pool_recover(longest_period_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    pool CONSTANT record := pool_definition();
    reach_ms CONSTANT bigint := pool_reach_ms();
    now_ms CONSTANT bigint := pool_clock();
BEGIN
    IF pool_is_unbroken(pool_fingerprint(pool.shards, pool.period_ms)) AND pool_is_whole() THEN
        RETURN;
    END IF;
    -- A fence from a clock that is known to be slow would fall short.
    IF now_ms + longest_period_ms < reach_ms THEN
        PERFORM pool_refuse_clock(now_ms, reach_ms - longest_period_ms);
    END IF;
    UPDATE pool_settings
    SET period_ms = longest_period_ms, fence_ms = greatest(fence_ms, now_ms + longest_period_ms)
    WHERE is_the_row;
    PERFORM pool_add_rows(pool.shards);
END
$$;

-- Version 1.2 kept the whole pool in logged tables, with no record. An update converts them. A
-- restored dump of 1.2 has them too, and its first grant or change converts them.

CREATE FUNCTION snowflake_portable.pool_has_logged_tables() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN pg_relation_is_publishable(to_regclass('snowflake_portable.pool_spans')) IS TRUE
       AND pool_exists();
END
$$;

-- The tables keep their names and columns, for connections with 1.2's library and for a grant of
-- 1.2 that is waiting for the lock.
CREATE FUNCTION snowflake_portable.pool_convert_logged_tables() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp SET lock_timeout = '1s'
AS $$
DECLARE
    pool record;
    statement text;
    was_unbroken boolean;
BEGIN
    IF NOT pool_has_logged_tables() THEN
        RETURN;
    END IF;
    LOCK pool_spans, pool_settings;
    IF NOT pool_has_logged_tables() THEN
        RETURN;
    END IF;
    pool := pool_definition();
    was_unbroken := EXISTS (SELECT FROM pool_settings WHERE history = pool_history(xmin));
    -- Never 0, which would say that there has been no pool.
    PERFORM pool_extend_reach(greatest(1, max(end_ms) FILTER (WHERE is_pooled),
                                       (SELECT fence_ms FROM pool_settings)))
    FROM pool_spans;

    FOR statement IN
        SELECT format('ALTER PUBLICATION %I DROP TABLE %s', pubname, prrelid::regclass)
        FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
        WHERE prrelid = ANY ('{pool_settings, pool_spans}'::text[]::regclass[])
    LOOP
        EXECUTE statement;
    END LOOP;
    ALTER TABLE pool_spans SET UNLOGGED;
    ALTER TABLE pool_settings SET UNLOGGED, ADD record_mark bigint;
    PERFORM pool_restrict();

    -- Tables that were emptied hold no pool to record.
    IF pool.period_ms IS NOT NULL THEN
        PERFORM pool_write_record(pool.shards, pool.period_ms);
        PERFORM pool_record_history();
        UPDATE pool_settings SET history = '' WHERE NOT was_unbroken;
    END IF;
END
$$;

-- Granting spans. A shard's row holds the end of its last span, and the next starts there or later,
-- whoever asks. No span ends more than a period after the clock, which bounds those that are lost.
--
-- Most grants come on a new connection, which has to plan each statement that it reaches. So the rare
-- cases are in branches and functions of their own, and multiranges are used by their functions: to
-- choose among the operators called * or @> is slow.

CREATE FUNCTION snowflake_portable.pool_refuse_clock(now_ms bigint, needed_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RAISE SQLSTATE '55S01' USING
        MESSAGE = format('the clock is %s too early for the next span',
                         (needed_ms - now_ms) * interval '1 ms'),
        DETAIL = format('The clock reads %s.', pool_time(now_ms)),
        HINT = 'Correct the server''s clock, or wait. If spans were granted under a wrong clock and '
               'you keep none of their IDs, call snowflake_set_pool() with forget_future => true.';
END
$$;

CREATE FUNCTION snowflake_portable.pool_refuse_missing() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    shards CONSTANT int4multirange := pooled_shards();
    hint CONSTANT text := 'Call snowflake_set_pool() with shards that no server uses, such as '
                          '''1000-1999''. If a restore is under way, wait for it instead.';
    message CONSTANT text := format('database "%s" has no pool of shards', current_database());
BEGIN
    IF isempty(shards) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = message, HINT = hint;
    END IF;
    RAISE object_not_in_prerequisite_state USING MESSAGE = message, HINT = hint,
        DETAIL = format('Its schema names shards %s, but may have been copied from another database.',
                        show_shards(shards));
END
$$;

-- Says why no shard is free.
CREATE FUNCTION snowflake_portable.pool_refuse_full(shards int4multirange, period_ms bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    own CONSTANT int4multirange := shards * pool_own_shards();
    first_end_ms CONSTANT bigint := (SELECT min(end_ms) FROM pool_spans WHERE shard <@ own);
    now_ms CONSTANT bigint := pool_clock();
BEGIN
    IF first_end_ms IS NULL THEN
        PERFORM pool_require_own(shards);
        PERFORM pool_refuse_missing();
    ELSIF first_end_ms > now_ms + period_ms THEN
        PERFORM pool_refuse_clock(now_ms, first_end_ms);
    END IF;
    RAISE SQLSTATE '55S03' USING
        MESSAGE = 'the pool of shards is full',
        DETAIL = format('Shards %s are all reserved. A process keeps its shard for up to %s after '
                        'it ends.', show_shards(own), period_ms * interval '1 ms'),
        HINT = 'Widen the pool with snowflake_set_pool().';
END
$$;

-- How many of the shards are in grants that have not ended. A grant locks its row FOR UPDATE, which
-- alone conflicts with FOR KEY SHARE. The row of a shard that is leaving the pool does not count.
CREATE FUNCTION snowflake_portable.pool_count_granting(shards integer[], OUT granting bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    granting := (SELECT count(*) FROM pool_spans WHERE shard = ANY (shards))
              - (SELECT count(*) FROM (SELECT FROM pool_spans WHERE shard = ANY (shards)
                                       FOR KEY SHARE SKIP LOCKED) unlocked);
    RAISE SQLSTATE '55S99';  -- gives the locks back
EXCEPTION WHEN SQLSTATE '55S99' THEN
END
$$;

-- Locks the row of a free shard, and gives NULL if there is none. While a synchronous standby is missing,
-- a grant's commit waits even after its caller has gone. So all newcomers together get a few at a time.
CREATE FUNCTION snowflake_portable.pool_pick_free(now_ms bigint, OUT shard integer, OUT end_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    most_newcomers CONSTANT integer := 8;
    shards CONSTANT int4multirange := multirange_intersect((pool_definition()).shards, pool_own_shards());
    skipped integer[];
BEGIN
    SELECT s.shard, s.end_ms INTO shard, end_ms FROM pool_spans s
    WHERE s.end_ms <= now_ms AND s.is_pooled AND multirange_contains_elem(shards, s.shard)
    ORDER BY s.shard LIMIT 1 FOR UPDATE SKIP LOCKED;
    skipped := ARRAY(SELECT s.shard FROM pool_spans s
                     WHERE s.end_ms <= now_ms AND s.is_pooled AND s.shard < pool_pick_free.shard);
    IF cardinality(skipped) >= most_newcomers THEN
        IF pool_count_granting(skipped) >= most_newcomers THEN
            RAISE lock_not_available;
        END IF;
    END IF;
END
$$;

-- Locks a shard's row: the caller's own if no one else has had a later span on it, or else a free
-- one. The caller may know of grants that are lost, or have missed the reply to its last request.
-- A held shard must be in the record, which a renewal then need not read again.
-- The shard is NULL if none is free. Otherwise the reach now covers any span that the caller grants.
-- That caller can be a grant of 1.2, which has waited for the update's lock.
CREATE FUNCTION snowflake_portable.pool_pick(held_shard integer, held_end_ms bigint, now_ms bigint,
        period_ms bigint, OUT shard integer, OUT end_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    free record;
BEGIN
    IF held_shard IS NOT NULL AND multirange_contains_elem(pool_own_shards(), held_shard) THEN
        SELECT s.shard, CASE WHEN is_pooled AND (s.end_ms <= held_end_ms OR renewed_from_ms = held_end_ms)
                             THEN s.end_ms END
        INTO shard, end_ms FROM pool_spans s WHERE s.shard = held_shard FOR UPDATE SKIP LOCKED;
    END IF;
    IF end_ms IS NULL THEN
        IF shard IS NULL AND held_shard IS NOT NULL AND pool_count_granting(ARRAY[held_shard]) > 0 THEN
            RAISE lock_not_available;  -- a holder gets one grant at a time
        END IF;
        free := pool_pick_free(now_ms);
        shard := free.shard;
        end_ms := free.end_ms;
        IF shard IS NULL THEN
            RETURN;
        END IF;
    END IF;
    PERFORM pool_extend_reach(now_ms + period_ms);
END
$$;

CREATE FUNCTION snowflake_portable.pool_check_request(held_shard integer, held_end_ms bigint)
    RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    -- A procedure that commits cannot be SECURITY DEFINER, so the caller needs no right but that
    -- to the procedure, and it is checked again here.
    IF NOT pool_may_reserve(coalesce(nullif(current_setting('role'), 'none'), session_user)::name)
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied for procedure snowflake_reserve';
    END IF;
    IF (held_shard IS NULL) <> (held_end_ms IS NULL) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'shard and end_ms must be passed together',
            HINT = 'Pass both as the last call returned them, or neither.';
    ELSIF held_end_ms NOT BETWEEN -100000000000000 AND 10000000000000000 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('end_ms %s is out of range', held_end_ms),
            HINT = 'Pass it as the last call returned it.';
    END IF;
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'cannot execute snowflake_reserve() on a standby or in a read-only session',
            HINT = 'Call it on the primary, in a session that may write.';
    END IF;
END
$$;

-- For a grant that finds that the tables may not know of every span.
CREATE FUNCTION snowflake_portable.pool_resume() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    pool record;
    fingerprint bigint;
BEGIN
    PERFORM pool_lock_settings();
    pool := pool_definition();
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    IF NOT pool_was_set_here(fingerprint) THEN
        PERFORM pool_refuse_missing();
    ELSIF pool_valid_fence_ms(fingerprint) IS NOT NULL AND pool_is_whole() THEN
        RETURN;  -- another grant was first
    END IF;
    PERFORM pool_recover(pool.period_ms);
    PERFORM pool_keep_server_off(pool.shards, '{}', NULL, NULL);
    PERFORM pool_record_history();
END
$$;

-- For a try that has no span to give. It returns if a later one may. claimed_end_ms is NULL if the
-- span was too short to be claimed.
CREATE FUNCTION snowflake_portable.pool_refuse_span(shard integer, start_ms bigint, claimed_end_ms bigint,
        limit_ms bigint, now_ms bigint, needed_ms bigint, try integer) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    longest_wait_ms CONSTANT bigint := 2500;
    last_try CONSTANT integer := 30;
BEGIN
    IF start_ms >= (pool_grid()).end_ms THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the layout''s time is used up at %s', pool_time((pool_grid()).end_ms)),
            HINT = 'If the clock is wrong, correct it. If not, new IDs need a layout that lasts '
                   'longer.';
    ELSIF try < last_try AND start_ms - coalesce(claimed_end_ms, limit_ms) <= longest_wait_ms THEN
        RETURN;
    ELSIF claimed_end_ms < limit_ms THEN
        RAISE SQLSTATE '55S03' USING
            MESSAGE = format('the lease on shard %s does not reach %s', shard, pool_time(start_ms)),
            HINT = 'snowflake_check() says whether the registry can be reached.';
    END IF;
    PERFORM pool_refuse_clock(now_ms, needed_ms);
END
$$;

-- One try. The shard is NULL if the caller should commit, and try again in a moment. No lock is waited
-- for at length, so that a caller who has given up leaves no backend behind.
CREATE FUNCTION snowflake_portable.pool_grant(held_shard integer, held_end_ms bigint, try integer,
        OUT shard integer, OUT start_ms bigint, OUT end_ms bigint, OUT layout text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_portable, pg_temp
    SET lock_timeout = '100ms'
AS $$
DECLARE
    shortest_span_ms CONSTANT bigint := 100;
    pool record;
    fingerprint bigint;
    now_ms bigint;
    grid record;
    picked record;
    fence_ms bigint;
    limit_ms bigint;
    span record;
BEGIN
    PERFORM pool_check_request(held_shard, held_end_ms);
    pool := pool_definition();
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    IF fingerprint IS NULL OR NOT pool_exists() THEN
        PERFORM pool_refuse_missing();
    ELSIF pg_relation_is_publishable('pool_spans') THEN  -- as pool_has_logged_tables(), but quicker
        PERFORM pool_convert_logged_tables();
        RETURN;
    END IF;
    now_ms := pool_clock();
    -- Until the commit, the tables are neither truncated nor handed to another edition.
    LOCK pool_spans IN ROW EXCLUSIVE MODE;
    grid := pool_grid();
    IF now_ms < grid.epoch_ms THEN
        PERFORM pool_refuse_clock(now_ms, grid.epoch_ms);
    END IF;

    picked := pool_pick(CASE WHEN multirange_contains_elem(pool.shards, held_shard) THEN held_shard END,
                        held_end_ms, now_ms, pool.period_ms);
    -- Only now, since a change that has just committed may have added the shard, with a fence.
    fence_ms := pool_valid_fence_ms(fingerprint);
    IF picked.shard IS NULL OR fence_ms IS NULL THEN
        -- It looks again, since another caller may have repaired the tables after the first look.
        IF fence_ms IS NOT NULL AND pool_is_whole() AND (pool_pick_free(now_ms)).shard IS NULL THEN
            PERFORM pool_refuse_full(pool.shards, pool.period_ms);
        END IF;
        PERFORM pool_resume();
        RETURN;
    END IF;

    start_ms := pool_next_tick(
        greatest(now_ms - grid.tick_ms + 1, picked.end_ms, held_end_ms, fence_ms),
        grid.epoch_ms, grid.tick_ms);
    limit_ms := least(grid.end_ms,
                      now_ms + pool.period_ms - (now_ms + pool.period_ms - grid.epoch_ms) % grid.tick_ms);
    IF start_ms < grid.end_ms AND limit_ms >= least(start_ms + shortest_span_ms, grid.end_ms) THEN
        span := pool_claim(picked.shard, start_ms, limit_ms);
        start_ms := span.start_ms;
        end_ms := span.end_ms;
    END IF;
    IF start_ms < end_ms THEN
        UPDATE pool_spans s
        SET start_ms = pool_grant.start_ms, end_ms = pool_grant.end_ms, reserved_ms = now_ms,
            renewed_from_ms = CASE s.shard WHEN held_shard THEN held_end_ms END,
            holder = concat_ws(' ', session_user, nullif(current_setting('application_name'), ''))
        WHERE s.shard = picked.shard;
        shard := picked.shard;
        layout := grid.layout;
    ELSE
        PERFORM pool_refuse_span(picked.shard, start_ms, end_ms, limit_ms, now_ms,
                                 start_ms + shortest_span_ms - pool.period_ms, try);
    END IF;
EXCEPTION WHEN lock_not_available THEN
    IF try >= 10 THEN
        RAISE SQLSTATE '55S03' USING MESSAGE = 'the pool of shards is held up by another transaction',
            HINT = 'Try again. Look in pg_stat_activity for a transaction that is still open, or '
                   'that waits for a synchronous standby.';
    END IF;
END
$$;

-- With a SET clause it could not commit, so every name in it is qualified.
CREATE PROCEDURE @home@.snowflake_reserve(INOUT shard integer DEFAULT NULL,
        INOUT start_ms bigint DEFAULT NULL, INOUT end_ms bigint DEFAULT NULL,
        INOUT now_ms bigint DEFAULT NULL, INOUT layout text DEFAULT NULL)
    LANGUAGE plpgsql
AS $$
DECLARE
    span record;
BEGIN
    FOR try IN 1 .. 1000 LOOP
        COMMIT;  -- fails inside a transaction, whose rollback would take the grant back
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        span := snowflake_portable.pool_grant(shard, end_ms, try);
        EXIT WHEN span.shard IS NOT NULL;
        SET LOCAL synchronous_commit = off;
        COMMIT;
        IF try OPERATOR(pg_catalog.=) 1000 THEN
            RAISE 'the pool''s tables keep being replaced';
        END IF;
        PERFORM pg_catalog.pg_sleep(0.1::double precision);
    END LOOP;
    -- Only a grant waits for the standbys, and that wait covers what earlier tries wrote.
    SET LOCAL synchronous_commit = on;
    COMMIT;
    PERFORM snowflake_portable.pool_confirm();
    shard := span.shard;
    start_ms := span.start_ms;
    end_ms := span.end_ms;
    now_ms := snowflake_portable.pool_ms(pg_catalog.clock_timestamp());
    layout := span.layout;
END
$$;
COMMENT ON PROCEDURE @home@.snowflake_reserve(integer, bigint, bigint, bigint, text)
    IS 'reserve a shard of the pool for a span of time, or renew one';

CREATE FUNCTION snowflake_portable.pool_may_reserve(caller name) RETURNS boolean
    LANGUAGE sql STABLE STRICT
    RETURN pg_catalog.has_function_privilege(caller,
        '@home@.snowflake_reserve(integer, bigint, bigint, bigint, text)'::regprocedure::oid,
        'EXECUTE');

-- Setting the pool up, and what others must do on its account.

CREATE FUNCTION snowflake_portable.pool_period_ms(period interval) RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    -- A holder renews at a third of it.
    shortest interval := greatest(1000, 3 * (pool_grid()).tick_ms) * interval '1 ms';
BEGIN
    IF period IS NULL OR period NOT BETWEEN shortest AND '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('period %L is out of range', period),
            HINT = format('Use %s to 01:00:00.', shortest);
    END IF;
    RETURN extract(epoch FROM period) * 1000;
END
$$;

CREATE FUNCTION snowflake_portable.pool_require_own(shards int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    strangers int4multirange := shards - pool_own_shards();
BEGIN
    IF NOT isempty(strangers) THEN
        RAISE SQLSTATE '55S03' USING
            MESSAGE = format('shards %s are not owned by this server', show_shards(strangers)),
            HINT = 'Choose shards that are in snowflake.shards and, with leases, that the server '
                   'holds. With Citus or leases, snowflake.shards must be set.';
    END IF;
END
$$;

-- After a clock that was far ahead: takes it that no span ends after limit_ms.
CREATE FUNCTION snowflake_portable.pool_forget_future(limit_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    UPDATE pool_spans SET end_ms = limit_ms, start_ms = NULL, reserved_ms = NULL, holder = NULL
    WHERE end_ms > limit_ms OR reserved_ms > pool_clock();
    UPDATE pool_settings SET fence_ms = limit_ms, history = '' WHERE fence_ms > limit_ms;
    EXECUTE format('ALTER SEQUENCE pool_reach RESTART %s', least(pool_reach_ms(), limit_ms) << 19);
END
$$;

-- Grants go on meanwhile, by the old record. Only the rows of the shards that leave are locked.
CREATE FUNCTION snowflake_portable.pool_change(wanted int4multirange, new_period_ms bigint,
        start_ms bigint, forget_future boolean) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    old_period_ms bigint;
    limit_ms bigint;
    removed int4multirange;
    removed_end_ms bigint;
BEGIN
    IF NOT pool_exists() THEN
        PERFORM pool_create_tables();
    END IF;
    PERFORM pool_convert_logged_tables();
    IF forget_future THEN
        LOCK pool_spans IN EXCLUSIVE MODE;
    END IF;
    PERFORM pool_lock_settings();

    -- A record that was copied from another database says nothing of this one's grants.
    SELECT CASE WHEN pool_was_set_here(pool_fingerprint(shards, d.period_ms)) THEN d.period_ms
                WHEN d.period_ms IS NOT NULL THEN s.period_ms END
    INTO old_period_ms FROM pool_definition() d, pool_settings s;
    IF forget_future THEN
        limit_ms := pool_clock() + greatest(old_period_ms, new_period_ms);
        PERFORM pool_forget_future(limit_ms);
    END IF;
    -- Only a database's first pool has no earlier grants.
    IF old_period_ms IS NOT NULL OR pool_reach_ms() > 0 THEN
        PERFORM pool_recover(greatest(old_period_ms, new_period_ms));
    END IF;
    UPDATE pool_settings SET period_ms = new_period_ms, fence_ms = greatest(fence_ms, start_ms)
    WHERE is_the_row;

    WITH gone AS (
        UPDATE pool_spans
        SET is_pooled = false, end_ms = greatest(end_ms, (SELECT fence_ms FROM pool_settings))
        WHERE is_pooled AND NOT shard <@ wanted
        RETURNING shard, end_ms)
    SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}'), max(end_ms)
    INTO removed, removed_end_ms FROM gone;
    PERFORM pool_add_rows(wanted);

    PERFORM pool_keep_server_off(wanted, removed, removed_end_ms, limit_ms);
    PERFORM pool_write_record(wanted, new_period_ms);
    PERFORM pool_record_history();
END
$$;

CREATE FUNCTION @home@.snowflake_set_pool(shards text, period interval DEFAULT '30 seconds',
        start_at timestamptz DEFAULT NULL, forget_future boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    wanted CONSTANT int4multirange :=
        CASE WHEN shards ~* '^\s*none\s*$' THEN '{}' ELSE parse_shards(shards) END;
    new_period_ms CONSTANT bigint := pool_period_ms(period);
    now_ms CONSTANT bigint := pool_clock();
    pool CONSTANT record := pool_definition();
    is_unchanged boolean;
BEGIN
    IF NOT isfinite(start_at) OR start_at > pool_time(now_ms) + interval '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('start_at %L is out of range', start_at),
            HINT = 'It may be an hour ahead of the clock at most.';
    END IF;
    -- A migration may repeat the call at each deployment, and stay open for long.
    is_unchanged := pool.shards = wanted AND pool.period_ms = new_period_ms
        AND start_at IS NULL AND forget_future IS NOT TRUE AND NOT pool_has_logged_tables()
        AND pool_was_set_here(pool_fingerprint(wanted, new_period_ms)) AND pool_is_settled(wanted);
    IF is_unchanged THEN
        PERFORM pool_require_own(wanted);
        RETURN;
    END IF;
    PERFORM pool_admit(wanted);
    PERFORM pool_require_own(wanted);
    PERFORM pool_change(wanted, new_period_ms, pool_ms(start_at) + 1, forget_future);
END
$$;
COMMENT ON FUNCTION @home@.snowflake_set_pool(text, interval, timestamptz, boolean)
    IS 'set the shards on which applications make IDs';

-- Of every span that this database knows of, also on shards that have left the pool.
CREATE FUNCTION snowflake_portable.pool_last_end_ms() RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    IF NOT pool_exists() THEN
        RETURN pool_reach_ms();
    END IF;
    RETURN greatest(pool_reach_ms(), (SELECT max(end_ms) FROM pool_spans));
END
$$;

-- For snowflake_advance(). A span cannot be called back, so its holder passes a time only when the
-- clock does.
CREATE FUNCTION snowflake_portable.pool_advance(time_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    ahead_ms CONSTANT bigint := time_ms + (pool_grid()).tick_ms - pool_ms(clock_timestamp());
    pool CONSTANT record := pool_definition();
BEGIN
    IF ahead_ms <= 0 OR pool.period_ms IS NULL
       OR isempty(pool.shards) AND pool_last_end_ms() <= pool_ms(clock_timestamp()) THEN
        RETURN;
    END IF;
    IF ahead_ms > pool.period_ms THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the ID is %s ahead of the clock', ahead_ms * interval '1 ms'),
            DETAIL = format('Its time is %s.', pool_time(time_ms)),
            HINT = 'With a pool, the limit is its period. Check the clock, and that the ID has '
                   'this database''s layout.';
    END IF;
    PERFORM pg_sleep(ahead_ms / 1000.0);
END
$$;

-- The arguments of snowflake_set_pool() for a successor. No grant follows in this transaction.
CREATE FUNCTION snowflake_portable.pool_handover()
    RETURNS TABLE (shards text, period interval, start_at timestamptz)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    pool record;
BEGIN
    IF NOT pool_exists() THEN
        RETURN;
    END IF;
    PERFORM pool_convert_logged_tables();
    LOCK pool_spans IN EXCLUSIVE MODE;
    pool := pool_definition();
    IF pool_was_set_here(pool_fingerprint(pool.shards, pool.period_ms)) THEN
        shards := coalesce(show_shards(pool.shards), 'none');
        period := pool.period_ms * interval '1 ms';
        start_at := pool_time(greatest(pool_ms(clock_timestamp()) + pool.period_ms, pool_last_end_ms()));
        RETURN NEXT;
    ELSIF NOT isempty(pool.shards) THEN
        PERFORM pool_refuse_missing();
    END IF;
END
$$;

-- What the pool keeps: a record of its shards and period, and two unlogged tables. README.md has the
-- design. Every file here but extension*.sql is also part of the portable edition. Times are Unix ms.

-- A restore adds the keys after the rows, so the tables count as missing until it has got that far.
CREATE FUNCTION snowflake_portable.pool_exists() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN pg_catalog.to_regclass('snowflake_portable.pool_settings_pkey') IS NOT NULL
       AND pg_catalog.to_regclass('snowflake_portable.pool_spans_pkey') IS NOT NULL;

-- No publication carries an unlogged table. A crash empties it, and a standby cannot read it.
CREATE FUNCTION snowflake_portable.pool_create_tables() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    CREATE UNLOGGED TABLE snowflake_portable.pool_settings (
        is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
        period_ms bigint NOT NULL,
        fence_ms bigint NOT NULL,  -- no new span starts before it
        history text NOT NULL,
        span_count bigint NOT NULL DEFAULT 0,  -- rows in the other table
        record_mark bigint);  -- the fingerprint of the record that these rows go with
    -- A shard that leaves the pool keeps its row, for the end of its last span. That end has no
    -- index, and the pages have room, so that a renewal stays within its page.
    CREATE UNLOGGED TABLE snowflake_portable.pool_spans (
        shard integer PRIMARY KEY,
        is_pooled boolean NOT NULL,
        end_ms bigint NOT NULL,
        start_ms bigint,
        renewed_from_ms bigint,  -- the end that the last caller passed
        reserved_ms bigint,
        holder text) WITH (fillfactor = 40);
    PERFORM pool_restrict();
    GRANT SELECT ON pool_settings, pool_spans TO PUBLIC;  -- any role may dump a database
END
$$;

-- Default privileges may have let other roles write or lock these.
CREATE FUNCTION snowflake_portable.pool_restrict() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, oid::regclass,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY ('{pool_settings, pool_spans, pool_gate}'::text[]::regclass[])
          AND grantee <> relowner AND privilege_type <> 'SELECT'
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_portable.pooled_shards() RETURNS int4multirange
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    RETURN (pool_definition()).shards;
END
$$;

-- Gives each of the shards a row, and keeps the ends of those that have one.
CREATE FUNCTION snowflake_portable.pool_add_rows(shards int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
BEGIN
    -- ON CONFLICT would lock every row that it meets, and so hold up renewals.
    UPDATE pool_spans SET is_pooled = true WHERE NOT is_pooled AND shard <@ shards;
    INSERT INTO pool_spans (shard, is_pooled, end_ms)
        SELECT generate_series(lower(run), upper(run) - 1), true, 0 FROM unnest(shards) run
        EXCEPT SELECT shard, true, 0 FROM pool_spans ORDER BY 1;
END
$$;

-- Times as Unix milliseconds, timestamps and ticks.

CREATE FUNCTION snowflake_portable.pool_time(time_ms bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.to_timestamp((time_ms / 1000.0)::double precision);

CREATE FUNCTION snowflake_portable.pool_ms(moment timestamptz) RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.floor(extract(epoch FROM moment) * 1000)::bigint;

-- The first start of a tick at or after the time, which is not before the epoch.
CREATE FUNCTION snowflake_portable.pool_next_tick(time_ms bigint, epoch_ms bigint, tick_ms bigint)
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN epoch_ms + (time_ms - epoch_ms + tick_ms - 1) / tick_ms * tick_ms;

-- The pool's use, for people and for snowflake_check(). A restore may have left the tables with no
-- grants, so these two run as their owner.

CREATE FUNCTION snowflake_portable.pool_use()
    RETURNS TABLE (shard integer, is_reserved boolean, holder text, reserved_at timestamptz,
        span_start timestamptz, span_end timestamptz)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    now_ms bigint := pool_ms(clock_timestamp());
BEGIN
    IF pg_is_in_recovery() OR NOT pool_exists() THEN
        RETURN QUERY
            SELECT generate_series(lower(run), upper(run) - 1), NULL::boolean, NULL::text,
                   NULL::timestamptz, NULL::timestamptz, NULL::timestamptz
            FROM unnest(pooled_shards()) run;
    ELSE
        RETURN QUERY
            SELECT pooled, coalesce(s.end_ms > now_ms, false), s.holder, pool_time(s.reserved_ms),
                   pool_time(s.start_ms), pool_time(nullif(s.end_ms, 0))
            FROM unnest(pooled_shards()) run, generate_series(lower(run), upper(run) - 1) pooled
                 LEFT JOIN pool_spans s ON s.shard = pooled
            ORDER BY pooled;
    END IF;
END
$$;

CREATE VIEW @home@.snowflake_pool AS
    SELECT shard, is_reserved, holder, reserved_at, span_start, span_end
    FROM snowflake_portable.pool_use();
COMMENT ON VIEW @home@.snowflake_pool IS 'the shards of the pool, and the last span of each';
GRANT SELECT ON @home@.snowflake_pool TO PUBLIC;

CREATE FUNCTION snowflake_portable.pool_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_portable, pg_temp
AS $$
DECLARE
    pool CONSTANT record := pool_definition();
    fingerprint bigint;
    strangers int4multirange;
    total bigint;
    reserved bigint;
    fence_ms bigint;
    behind_ms bigint;
BEGIN
    IF isempty(pool.shards) THEN
        RETURN;
    END IF;
    fingerprint := pool_fingerprint(pool.shards, pool.period_ms);
    strangers := pool.shards - pool_own_shards();
    SELECT count(*), count(*) FILTER (WHERE is_reserved), pool_ms(max(reserved_at))
    INTO total, reserved, behind_ms FROM pool_use() WHERE NOT shard <@ strangers;
    -- The next grant either goes by the tables' fence, or has to make one beyond the reach.
    fence_ms := pool_reach_ms();
    IF NOT pg_is_in_recovery() AND pool_exists() AND NOT pool_has_logged_tables() THEN
        IF pool_is_unbroken(fingerprint) THEN
            fence_ms := (SELECT s.fence_ms FROM pool_settings s);
        END IF;
    END IF;
    behind_ms := greatest(behind_ms, fence_ms - pool.period_ms) - pool_ms(clock_timestamp());

    name := 'pool';
    detail := CASE WHEN pg_is_in_recovery()
                   THEN format('%s shards; only the primary knows which are reserved', total)
                   ELSE format('%s of %s shards are reserved', reserved, total) END;
    IF NOT pool_was_set_here(fingerprint) THEN
        status := 'error';
        detail := format('the schema names shards %s, but they were not set in this database, so none '
                         'is granted. Call snowflake_set_pool().', show_shards(pool.shards));
    ELSIF NOT isempty(strangers) THEN
        status := CASE total WHEN 0 THEN 'error' ELSE 'warning' END;
        detail := format('shards %s are not this server''s, or are in another database''s pool. '
                         'Take them out with snowflake_set_pool().', show_shards(strangers));
    ELSIF behind_ms > pool.period_ms / 3 THEN
        status := 'error';
        detail := format('the clock is %s behind the pool''s spans, so applications cannot renew them. '
                         'Correct it, or wait.', behind_ms * interval '1 ms');
    ELSIF reserved >= 0.8 * total THEN
        status := CASE reserved WHEN total THEN 'error' ELSE 'warning' END;
        detail := detail || '. Widen the pool with snowflake_set_pool().';
    ELSE
        status := 'ok';
    END IF;
    RETURN NEXT;
END
$$;

-- snowflake_check(). Any role may call it, also on a standby, and it must never fail.

CREATE FUNCTION snowflake_portable.check_shard(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    shard bigint;
    hint text;
BEGIN
    shard := checked_shard(default_shard());
    status := 'ok';
    detail := format('shard %s', shard);
    IF shard <> database_shard() THEN
        status := 'warning';
        detail := format('snowflake.shard_id is %s, and overrides this database''s shard %s. If the setting is '
                         'the server''s, other databases may use that shard too.', shard, database_shard());
    ELSIF shard = database_shard() AND recorded_shard() IS DISTINCT FROM coalesce(marked_shard(), shard) THEN
        status := 'warning';
        detail := format('another database''s shard was copied into this one, which keeps shard %1$s. '
                         'Run SELECT snowflake_set_shard(%1$s).', shard);
    ELSIF shard = database_shard() AND origin() NOT IN (marked_origin(), recorded_origin()) THEN
        status := 'warning';
        detail := format('shard %s was set in another database, of which this is a copy. If both are in use, '
                         'give this one its own with snowflake_set_shard(); if not, set the same one again.', shard);
    END IF;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    status := 'error';
    detail := format('%s. %s', SQLERRM, hint);
END $$;

CREATE FUNCTION snowflake_portable.check_clock(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    reached CONSTANT bigint := reached_tick();
    clock CONSTANT bigint := clock_tick();
    problem CONSTANT record := clock_problem(clock, reached);
BEGIN
    status := 'warning';
    IF problem.code IS NOT NULL THEN
        status := 'error';
        detail := format('%s. %s', problem.message, problem.hint);
    ELSIF horizon_tick() = 0 THEN
        status := 'ok';
        detail := 'no ID has been made yet';
    ELSIF reached > clock THEN
        detail := format('the clock is %s s behind the IDs already made. They stay unique, and go on from %s.',
                         round((reached - clock) * (recorded_layout()).tick_ms / 1000.0, 3), tick_time(reached));
    ELSE
        status := 'ok';
        detail := format('the IDs reach %s', tick_time(reached));
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.check_layout(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    ends_at CONSTANT timestamptz := tick_time(last_tick(recorded_layout()) + 1);
BEGIN
    status := CASE WHEN ends_at <= clock_timestamp() THEN 'error'
                   WHEN ends_at < clock_timestamp() + interval '365 days' THEN 'warning' ELSE 'ok' END;
    detail := format('"%s" ends at %s', (recorded_layout()).printed, ends_at);
END $$;

-- The columns whose default is the generator alone.
CREATE FUNCTION snowflake_portable.id_columns() RETURNS TABLE (table_id oid, number smallint)
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    generators CONSTANT oid[] := ARRAY(
        SELECT oid FROM pg_proc
        WHERE proname IN ('snowflake_id', 'snowflake_nextval') AND oid IN (SELECT public_routines()));
BEGIN
    RETURN QUERY
    SELECT adrelid, adnum FROM pg_attrdef
    WHERE oid IN (SELECT objid FROM pg_depend
                  WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_proc'::regclass
                  GROUP BY objid HAVING bool_and(refobjid = ANY (generators)));
END $$;

CREATE FUNCTION snowflake_portable.check_columns(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    WITH RECURSIVE keys(table_id, number) AS (
        SELECT * FROM id_columns()
        UNION
        SELECT conrelid, conkey[array_position(confkey, number)]
        FROM keys JOIN pg_constraint ON confrelid = table_id AND number = ANY (confkey))
    SELECT 'too narrow for an ID: ' || string_agg(label, ', ' ORDER BY label) INTO detail
    FROM keys JOIN pg_attribute ON (attrelid, attnum) = (table_id, number) JOIN pg_type t ON t.oid = atttypid,
         format('%s.%I (%s)', table_id::regclass, attname, format_type(atttypid, atttypmod)) label
    WHERE (recorded_layout()).last_id > CASE coalesce(nullif(typbasetype, 0), atttypid)::regtype
        WHEN 'smallint'::regtype THEN 32767 WHEN 'integer'::regtype THEN 2147483647
        WHEN 'real'::regtype THEN 1 << 24 WHEN 'double precision'::regtype THEN 1::bigint << 53 END;
    status := CASE WHEN detail IS NULL THEN 'ok' ELSE 'error' END;
    detail := coalesce(detail, 'no column that takes IDs is too narrow');
END $$;

CREATE FUNCTION snowflake_portable.check_state(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    movers CONSTANT text := (
        SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('word'::regclass, 'horizon'::regclass) AND grantee <> relowner AND privilege_type = 'UPDATE');
BEGIN
    status := 'warning';
    IF EXISTS (SELECT FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
               WHERE seqrelid = 'word'::regclass
                 AND (seqcache, seqincrement, seqcycle, relpersistence) <> (1, 1, false, 'p')) THEN
        status := 'error';
        detail := 'sequence snowflake_portable.word was altered. Make it LOGGED, CACHE 1, INCREMENT 1 and NO CYCLE.';
    ELSIF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid IN (SELECT unmarked_sequences())) THEN
        detail := 'a subscription can set the generator''s sequences. If this database makes IDs, run snowflake.sql again.';
    ELSIF are_grants_lost() THEN
        detail := 'the database was restored without its grants. Run snowflake.sql again.';
    ELSIF NOT has_operator('same_layout') OR NOT has_operator('other_layout') THEN
        detail := 'the operators that compare layouts are missing. Run snowflake.sql again.';
    ELSIF movers IS NOT NULL THEN
        detail := format('%s may set the generator''s sequences. Run snowflake.sql again, which revokes that.', movers);
    ELSE
        status := 'ok';
        detail := format('portable, version %s', edition_version());
    END IF;
END $$;

CREATE FUNCTION @home@.snowflake_check() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT 'shard_id' AS name, * FROM check_shard()
    UNION ALL SELECT 'clock' AS name, * FROM check_clock()
    UNION ALL SELECT 'layout' AS name, * FROM check_layout()
    UNION ALL SELECT 'columns' AS name, * FROM check_columns()
    UNION ALL SELECT 'edition' AS name, * FROM check_state()
    UNION ALL SELECT * FROM pool_findings();
END;

-- Filling in the state, once all the functions are there.

-- What a dump of the functions' schema has brought. Or else what the extension has left behind, in this
-- database or in the dump that it came from.
CREATE FUNCTION snowflake_portable.inherited_record(name text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    copied CONSTANT text := obj_description(format('%I.snowflake_layout', home_schema())::regtype, 'pg_type');
BEGIN
    IF copied ^@ '{"layout"' THEN
        RETURN copied::json ->> name;
    END IF;
    RETURN (SELECT split_part(prosrc, '''', 2) FROM pg_proc
            WHERE proname = 'snowflake_recorded_' || name AND pronargs = 0
              AND (pg_has_role(proowner, 'pg_database_owner', 'USAGE') OR pg_get_userbyid(proowner) = current_user)
            ORDER BY pronamespace <> quote_ident(home_schema())::regnamespace LIMIT 1);
END $$;

DO $$
BEGIN
    IF (recorded_layout()).printed IS NULL THEN
        PERFORM record_layout(parse_layout(coalesce(inherited_record('layout'), 'default')));
        PERFORM write_record('recorded_old_keys', inherited_record('old_keys')::bigint);
        IF inherited_record('spread') IS NOT NULL THEN
            PERFORM write_record('recorded_spread', range_merge(parse_shards(inherited_record('spread'))));
        END IF;
    END IF;
    IF recorded_origin() IS NULL THEN
        PERFORM record_shard(recorded_shard(), marked_origin());
    END IF;

    -- The tables are there without a pool too, or linters would report the functions that name them.
    IF NOT pool_exists() THEN
        PERFORM pool_create_tables();
    END IF;
    PERFORM pool_convert_logged_tables();
    PERFORM pool_restrict();
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = 'pool_stop_generators'::regproc) THEN
        CREATE CONSTRAINT TRIGGER stop_generators AFTER UPDATE OF is_the_row ON pool_settings
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pool_stop_generators();
        ALTER TABLE pool_settings ENABLE ALWAYS TRIGGER stop_generators;
    END IF;
END $$;

$definitions$;
    -- A first install takes over nothing that happens to have one of our names.
    IF is_update OR has_domain THEN
        script := regexp_replace(script, '^CREATE (FUNCTION|PROCEDURE|VIEW) ', E'CREATE OR REPLACE \\1 ', 'gn');
    END IF;
    BEGIN
        IF NOT has_domain THEN
            EXECUTE format('CREATE DOMAIN %I.snowflake_layout AS text', home);
        END IF;
        EXECUTE replace(script, '@home@', quote_ident(home));
        -- Some tools that copy a schema leave out its operators.
        FOR script IN
            SELECT format('CREATE OPERATOR %1$I.%2$s (FUNCTION = %3$s, LEFTARG = %1$I.snowflake_layout, '
                          'RIGHTARG = %1$I.snowflake_layout)', home, symbol, implementation)
            FROM (VALUES ('=', 'same_layout'), ('<>', 'other_layout')) operators(symbol, implementation)
            WHERE NOT has_operator(implementation::regproc)
        LOOP
            EXECUTE script;
        END LOOP;
    EXCEPTION WHEN duplicate_function OR duplicate_object OR duplicate_table THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, HINT = 'Rename it, and run the file again.';
    WHEN insufficient_privilege THEN
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM,
            HINT = 'Run the file as the database''s owner, or set search_path to a schema of your own.';
    END;
    PERFORM require_own_objects();
    IF has_domain AND NOT is_update AND inherited_record('layout') IS NULL THEN
        RAISE WARNING 'the functions were restored without their layout, so this database has the default one'
            USING HINT = 'If its IDs have another, call snowflake_set_layout() before snowflake_set_shard().';
    END IF;
    PERFORM copy_records_home();
    PERFORM settle_grants(granted);
    PERFORM mark_sequences();
    PERFORM set_config('search_path', callers_path, true);
END
$snowflake$;
