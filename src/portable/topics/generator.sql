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
