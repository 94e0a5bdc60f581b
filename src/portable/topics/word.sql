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
