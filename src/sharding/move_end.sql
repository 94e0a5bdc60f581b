-- The two ends of a move. snowflake_finish_move deletes the source's rows, on the target's receipt.
-- snowflake_cancel_move deletes the target's copy, on its word that it never took over.

CREATE FUNCTION snowflake_internal.tell_target(moving int4multirange, statement text) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT ask('target', format(statement, (outgoing(moving)).name, moving))
$$;

CREATE PROCEDURE snowflake_internal.end_replication(moving pg_catalog.int4multirange) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM snowflake_internal.tell_target(moving, 'SELECT unsubscribe(%L)');
    CALL snowflake_internal.end_publishing(moving);
    COMMIT;
    PERFORM snowflake_internal.tell_target(moving, 'CALL drop_empty_seals()');
END
$$;

CREATE FUNCTION snowflake_internal.set_state(moving int4multirange, new_state text) RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS $$ SELECT save_move(outgoing(moving), new_state) $$;

-- For a move in the state "cancelling".
CREATE PROCEDURE snowflake_internal.undo_move(moving pg_catalog.int4multirange) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM snowflake_internal.tell_target(moving, 'SELECT stop_receiving(%L, %L)');
    CALL snowflake_internal.end_replication(moving);
    PERFORM snowflake_internal.tell_target(moving, 'CALL discard_copy(%L)');
    PERFORM snowflake_internal.set_state(moving, 'cancelled');
    COMMIT;
END
$$;

-- The statements that delete the move's rows here. A partition that has been attached since brings
-- rows that the other server never had.
CREATE FUNCTION snowflake_internal.verified_removal(m snowflake_internal.move) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    culprit regclass;
BEGIN
    RETURN QUERY SELECT removal(m.shards, keys_of(m)) WHERE keys_of(m) <> '{}';
    culprit := table_with_rows(m.shards, ARRAY(SELECT ROW(leaf, column_name)::move_key
                                               FROM move_leaves(keys_of(m)) WHERE leaf <> ALL (m.leaves)));
    IF culprit IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot remove: %s has rows of shards %s, and was not part of the move', culprit,
                             show_shards(m.shards)),
            HINT = 'Detach it, call the procedure again, and bring its rows to the server that owns them.';
    END IF;
END
$$;

-- False if the move is finished already.
CREATE FUNCTION snowflake_internal.open_finish(moving int4multirange, target text, quiet_for interval)
    RETURNS boolean LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
    refused_at timestamptz;
BEGIN
    IF (quiet_for >= '0') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING HINT = 'Give an interval of zero or more.',
            MESSAGE = format('quiet_for %L is out of range', quiet_for);
    END IF;
    PERFORM claim(moving, false);
    m := outgoing(moving);
    IF m.state IS NULL AND (SELECT role = 'source' AND state = 'finished' AND shards = moving FROM moves()
                            WHERE shards && moving AND state <> 'cancelled' ORDER BY changed_at DESC LIMIT 1) THEN
        PERFORM report_progress(moving, 'the move is finished already');
        RETURN false;
    ELSIF m.state IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database is not the source of a move of shards %s', show_shards(moving)),
            HINT = 'Call the procedure where snowflake_move() was called. The view snowflake_moves lists the moves.';
    END IF;

    PERFORM connect_target(target);
    IF m.state = 'diverged' AND table_with_rows(moving, keys_of(m)) IS NULL THEN
        PERFORM save_move(m, 'removing');
        RETURN true;
    ELSIF m.state NOT IN ('handed over', 'removing') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shards %s have not been handed over', show_shards(moving)),
            DETAIL = format('The move is in the state "%s".', m.state),
            HINT = 'Call snowflake_move() again, or snowflake_cancel_move().';
    END IF;
    -- This reads the receipt.
    PERFORM raise_failure(settle_move(moving));
    IF ask('target', 'SELECT has_receipt_lapsed($1)', ARRAY[m.name])::boolean
       AND table_with_rows(moving, keys_of(m)) IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the target has moved shards %s on since this move was finished', show_shards(moving)),
            DETAIL = 'This server is an old copy of the source, and its rows may be the last ones.',
            HINT = 'Find the server that owns the shards now, and compare its rows with those here.';
    END IF;
    PERFORM ask('target', 'SELECT await_standbys(0, clock_timestamp() + interval ''5 s'')');
    IF list_statement() IS NOT NULL OR ask('target', 'SELECT list_statement()') IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING HINT = 'Call snowflake_move() again.',
            MESSAGE = 'the move has not yet changed snowflake.shards on both servers';
    END IF;

    refused_at := to_timestamp(last_value / 1000.0) FROM last_refusal;
    IF refused_at > greatest(m.started_at, clock_timestamp() - quiet_for) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a seal refused a write %s seconds ago',
                             round(extract(epoch FROM clock_timestamp() - refused_at))),
            DETAIL = 'That client may still have the old map. Without the rows, its updates would match nothing.',
            HINT = format('Send every client to the target, and call snowflake_finish_move() again in %s seconds.',
                          ceil(extract(epoch FROM refused_at + quiet_for - clock_timestamp())));
    END IF;
    RETURN true;
END
$$;

CREATE FUNCTION snowflake_internal.start_removal(moving int4multirange) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT verified_removal(outgoing(moving));
    PERFORM report_progress(moving, 'deleting the rows that have moved'), set_state(moving, 'removing');
END
$$;

CREATE PROCEDURE @extschema@.snowflake_finish_move(shards text, target text, quiet_for interval = '1 minute')
    LANGUAGE plpgsql AS $$
DECLARE
    moving pg_catalog.int4multirange;
    statement pg_catalog.text;
BEGIN
    PERFORM snowflake_internal.begin_move_call('snowflake_finish_move');
    COMMIT;
    moving := snowflake_internal.parse_shards(shards);
    IF snowflake_internal.open_finish(moving, target, quiet_for) THEN
        COMMIT;
        CALL snowflake_internal.end_replication(moving);
        FOR statement IN SELECT snowflake_internal.start_removal(moving) LOOP
            EXECUTE statement;
            COMMIT;
        END LOOP;
        PERFORM snowflake_internal.tell_target(moving, 'SELECT use_receipt(%L)');
        PERFORM snowflake_internal.set_state(moving, 'finished');
        COMMIT;
    END IF;
    PERFORM snowflake_internal.end_move_call();
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_finish_move(text, text, interval)
    IS 'delete the rows of these shards, once the target has shown that it took them over';

-- On a target whose source is lost. The rows stay, under their seal. False if this is no such target.
CREATE FUNCTION snowflake_internal.forget_source(moving int4multirange) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := k FROM moves() k WHERE role = 'target' AND shards = moving AND NOT is_over(k);
BEGIN
    IF m.state IS NULL THEN RETURN false; END IF;
    PERFORM claim_move(lower(moving), true), unsubscribe(m.name);
    PERFORM save_move(incoming_in(m.name, '{preparing,receiving,reopening,discarding}'), 'cancelled');
    PERFORM report_progress(moving, 'the subscription is dropped. The copied rows stay here, sealed');
    RETURN true;
END
$$;

-- Stops a call that is moving the shards. False if there is nothing to undo.
CREATE FUNCTION snowflake_internal.open_cancel(moving int4multirange, unverified boolean) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    IF convert_require(unverified, 'unverified') THEN
        IF forget_source(moving) THEN RETURN false; END IF;
    END IF;
    PERFORM claim(moving, NOT is_handed_over(moving));
    IF (outgoing(moving)).state IS NOT NULL THEN RETURN true; END IF;
    IF (SELECT state <> 'cancelled' FROM moves() WHERE shards && moving ORDER BY changed_at DESC LIMIT 1) THEN
        PERFORM fail_too_late(moving);
    END IF;
    PERFORM report_progress(moving, 'there is no move to cancel');
    RETURN false;
END
$$;

CREATE FUNCTION snowflake_internal.fail_too_late(moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('cannot cancel: the target has taken over shards %s', show_shards(moving)),
        HINT = 'Complete the move with snowflake_move() and snowflake_finish_move(), and then move the shards back.';
END
$$;

-- Reopens the source. Returns NULL if the target has answered, and otherwise why it has not.
CREATE FUNCTION snowflake_internal.give_up_move(moving int4multirange, target text, unverified boolean)
    RETURNS text[] LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(moving);
    there text;
    failure text[];
BEGIN
    BEGIN
        PERFORM connect_target(target);
        there := target_answer(m, clock_timestamp() + interval '30 s') ->> 'state';
    EXCEPTION WHEN OTHERS THEN
        IF NOT unverified AND SQLSTATE !~ '^(08|57)' THEN RAISE; END IF;
        failure := ARRAY[SQLSTATE, SQLERRM,
            CASE WHEN m.state IN ('sealed', 'handed over') THEN 'The target may have taken over, so the source stays sealed.'
                 ELSE 'The source takes all writes, but the target may still have a copy.' END,
            'Call snowflake_cancel_move() again when the target can be reached. If it is lost for good, pass '
            'unverified => true.'];
    END;
    IF there = 'received' OR m.state IN ('removing', 'diverged') THEN
        PERFORM fail_too_late(moving);
    ELSIF NOT unverified AND m.state IN ('sealed', 'handed over') THEN
        PERFORM raise_failure(failure);
        IF m.state = 'handed over' THEN PERFORM raise_failure(settle_move(moving)); END IF;
    END IF;
    PERFORM reopen_source(m, 'cancelling');
    RETURN failure;
END
$$;

CREATE PROCEDURE @extschema@.snowflake_cancel_move(shards text, target text, unverified boolean = false)
    LANGUAGE plpgsql AS $$
DECLARE
    moving pg_catalog.int4multirange;
    failure pg_catalog.text[];
BEGIN
    PERFORM snowflake_internal.begin_move_call('snowflake_cancel_move');
    COMMIT;
    moving := snowflake_internal.parse_shards(shards);
    IF snowflake_internal.open_cancel(moving, unverified) THEN
        failure := snowflake_internal.give_up_move(moving, target, unverified);
        COMMIT;
        IF failure IS NULL THEN
            CALL snowflake_internal.undo_move(moving);
        ELSE
            -- Without the target, at least stop keeping WAL for it.
            CALL snowflake_internal.end_publishing(moving);
            COMMIT;
            IF NOT unverified THEN PERFORM snowflake_internal.raise_failure(failure); END IF;
            PERFORM snowflake_internal.set_state(moving, 'cancelled');
        END IF;
    END IF;
    COMMIT;
    PERFORM snowflake_internal.end_move_call();
END
$$;
COMMENT ON PROCEDURE @extschema@.snowflake_cancel_move(text, text, boolean)
    IS 'give up a move that the target has not taken over, and delete the target''s copy';
