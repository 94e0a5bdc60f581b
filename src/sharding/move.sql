-- snowflake_move, and how it picks up what an earlier call left. README.md walks through it.
--
-- A procedure that commits can have no search_path of its own, so it only calls functions that do.

CREATE FUNCTION snowflake_internal.open_move(shards text, source text, target text, keys text[], stays text[],
        max_pause interval, schemas name[])
    RETURNS snowflake_internal.move_request LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    staying CONSTANT regclass[] := staying_tables(stays, schemas);
    request move_request := ROW(parse_shards(shards), source, target, move_keys(keys, schemas, staying), staying,
                                max_pause, NULL);
BEGIN
    IF (max_pause BETWEEN '10 ms' AND '1 day') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING HINT = 'Give an interval from 10 ms to 1 day.',
            MESSAGE = format('max_pause %L is out of range', max_pause);
    END IF;
    PERFORM claim(request.shards, false), connect_source(source, instance());
    request.peer := connect_target(target);
    PERFORM ask('target', 'SELECT connect_source($1, $2), end_move_call()', ARRAY[source, instance()]);
    RETURN request;
END
$$;

-- Brings the source's record in line with the target's answer. Returns a failure or NULL.
CREATE FUNCTION snowflake_internal.settle_move(moving int4multirange) RETURNS text[]
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := outgoing(moving);
    there CONSTANT text := CASE WHEN m.state IS NOT NULL THEN target_answer(m, 'infinity') ->> 'state' END;
BEGIN
    IF there = 'received' AND m.state = 'sealed' THEN
        PERFORM save_move(m, 'handed over');
    ELSIF there = 'received' AND m.state NOT IN ('handed over', 'removing') THEN
        IF m.state <> 'diverged' THEN
            m.id_shards := moving * claimed_shards();
            PERFORM unpublish(moving), stop_writers(m, 'infinity');
            PERFORM run_durably(sealing(moving, keys_of(m), '', false)), change_ownership('{}', m.id_shards, '{}'),
                    save_move(m, 'diverged');
        END IF;
        RETURN ARRAY['55000', format('both servers may have taken writes to shards %s', show_shards(moving)),
            'The target has taken over, but this server never got the seal, as after a failover. It is sealed now.',
            'Bring the rows that are only here to the target. Then run snowflake_remove_sealed() with '
            'unverified => true, and call snowflake_finish_move().'];
    ELSIF there IS DISTINCT FROM 'received' AND m.state IN ('handed over', 'removing', 'diverged') THEN
        RETURN ARRAY['55000', format('the target has no record of taking over shards %s', show_shards(moving)),
            format('%s took them over, but this server does not know of that. It may be a standby that was promoted '
                   'too early.', m.peer),
            CASE m.state WHEN 'handed over' THEN 'Name the server that took over. If that is lost for good, call '
                'snowflake_cancel_move() with unverified => true, to go on with the rows that are here.'
            ELSE 'Name the server that took over.' END];
    ELSIF m.state = 'sealed' THEN
        PERFORM reopen_source(m, 'copying');
    END IF;
    RETURN NULL;
END
$$;

-- Whether the copy that an earlier call began cannot be completed.
CREATE FUNCTION snowflake_internal.must_start_again(request snowflake_internal.move_request) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    there text;
    slot text;
    reason text;
BEGIN
    IF m.state IS NULL OR is_handed_over(request.shards) THEN RETURN false; END IF;
    there := target_answer(m, 'infinity') ->> 'state';
    slot := wal_status FROM pg_replication_slots WHERE slot_name = m.name;
    reason := CASE
        WHEN m.state = 'mismatched' THEN 'the copy differed'
        WHEN m.state = 'cancelling' OR there NOT IN ('preparing', 'receiving') THEN 'the copy was given up'
        WHEN with_keys(m, request.keys) IS DISTINCT FROM m THEN 'the moving tables are not the same as before'
        WHEN slot = 'lost' OR there = 'receiving' AND (
            slot IS NULL OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = m.name))
        THEN 'the slot or the publication is lost' END;
    IF reason IS NULL THEN RETURN false; END IF;
    PERFORM report_progress(m.shards, 'starting again, since ' || reason), save_move(m, 'cancelling');
    RETURN true;
END
$$;

CREATE FUNCTION snowflake_internal.is_handed_over(moving int4multirange) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT ((outgoing(moving)).state IN ('handed over', 'removing')) IS TRUE
$$;

CREATE PROCEDURE @extschema@.snowflake_move(shards text, source text, target text, keys text[],
        stays text[] = NULL, max_pause interval = '5 seconds')
    LANGUAGE plpgsql AS $$
DECLARE
    request snowflake_internal.move_request;
    handover snowflake_internal.handover;
    failure pg_catalog.text[];
BEGIN
    PERFORM snowflake_internal.begin_move_call('snowflake_move');
    COMMIT;
    request := snowflake_internal.open_move(shards, source, target, keys, stays, max_pause,
                                            pg_catalog.current_schemas(true));

    -- What an earlier call left.
    failure := snowflake_internal.settle_move(request.shards);
    COMMIT;
    PERFORM snowflake_internal.raise_failure(failure);
    IF snowflake_internal.must_start_again(request) THEN
        COMMIT;
        CALL snowflake_internal.undo_move(request.shards);
    END IF;

    IF NOT snowflake_internal.is_handed_over(request.shards) THEN
        -- 1. Check, and publish.
        PERFORM snowflake_internal.start_move(request);
        COMMIT;
        WHILE snowflake_internal.prepare_table(request.shards) LOOP
            COMMIT;
        END LOOP;
        PERFORM snowflake_internal.publish(request.shards);
        COMMIT;

        -- 2. Seal the target, subscribe, and wait for the copy.
        PERFORM snowflake_internal.start_copy(request);
        LOOP
            COMMIT;
            EXIT WHEN snowflake_internal.follow_copy(request);
        END LOOP;

        -- 3. Compare the copies as of one moment.
        handover := snowflake_internal.take_snapshots(request);
        COMMIT;
        failure := snowflake_internal.compare_copies(request);
        COMMIT;
        PERFORM snowflake_internal.raise_failure(failure);
        WHILE NOT snowflake_internal.follow_copy(request) LOOP
            COMMIT;
        END LOOP;

        -- 4. Seal the source, and have the target take over.
        handover := snowflake_internal.seal_source(request, handover);
        COMMIT;
        failure := snowflake_internal.hand_over(request, handover);
        COMMIT;
        PERFORM snowflake_internal.raise_failure(failure);
    END IF;

    -- 5. End the replication.
    PERFORM snowflake_internal.update_lists(request.shards);
    CALL snowflake_internal.end_replication(request.shards);
    PERFORM snowflake_internal.report_progress(request.shards,
        'moved. Call snowflake_finish_move() when every client uses the target');
    PERFORM snowflake_internal.end_move_call();
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_move(text, text, text, text[], text[], interval)
    IS 'move the rows and the IDs of these shards to another server, while the application runs';
