-- The source's steps that compare the copies, and hand the shards over.

CREATE FUNCTION snowflake_internal.id_bound() RETURNS bigint LANGUAGE sql VOLATILE PARALLEL UNSAFE
    RETURN @extschema@.snowflake_id_bound();

-- For a sealed source: a bound on the shards' IDs, including those that applications have made. One of
-- them may have joined the pool since the last check, but none can be reserved from now on.
CREATE FUNCTION snowflake_internal.final_id_bound(moving int4multirange) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    obstacle record;
BEGIN
    FOR obstacle IN SELECT * FROM pool_obstacles(moving) LOOP
        RAISE object_not_in_prerequisite_state USING HINT = obstacle.remedy,
            MESSAGE = format('cannot move shards %s: %s', show_shards(moving), obstacle.problem);
    END LOOP;
    RETURN greatest(id_bound(), first_id(least(clock_timestamp(), pool_time(pool_reach_ms()))));
END
$$;

-- Returns with the tables' writers held until the transaction ends, and all their writes on the target.
-- It holds them only if the target has just been quick enough, and lets them go if it is not again.
-- `outlasts` is whether to wait for a long transaction, which holds up nobody.
CREATE FUNCTION snowflake_internal.hold_writers(request snowflake_internal.move_request, m snowflake_internal.move,
        outlasts boolean)
    RETURNS timestamptz LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    max_pause CONSTANT interval := request.max_pause;
    patience interval := '25 ms';
    waited interval := '0';
    held_at timestamptz;
BEGIN
    WHILE waited < max_pause LOOP
        IF has_caught_up(m.name, patience, clock_timestamp() + max_pause) THEN
            BEGIN
                PERFORM stop_writers(m, CASE WHEN outlasts THEN 'infinity' ELSE clock_timestamp() + max_pause END);
                held_at := clock_timestamp();
                IF has_caught_up(m.name, patience, held_at + max_pause) THEN RETURN held_at; END IF;
                RAISE no_data_found;
            EXCEPTION WHEN no_data_found THEN
                NULL;
            END;
        ELSIF NOT (ask('target', 'SELECT copy_status($1)', ARRAY[m.name], clock_timestamp() + max_pause)::jsonb
                   -> 'is_enabled')::boolean THEN
            PERFORM fail_stalled(request);
        END IF;
        waited := waited + patience;
        patience := patience * 1.25;
    END LOOP;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'the target did not catch up within max_pause',
        DETAIL = 'The source still takes all writes.',
        HINT = 'Call snowflake_move() again, if need be with a longer max_pause.';
END
$$;

-- Starts a transaction on each connection, whose snapshots have the same writes to the shards.
CREATE FUNCTION snowflake_internal.take_snapshots(request snowflake_internal.move_request)
    RETURNS snowflake_internal.handover LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    h handover;
    deadline timestamptz;
BEGIN
    PERFORM report_progress(m.shards, 'comparing the copies');
    h.source_fingerprint := fingerprint_tables(m);
    h.target_fingerprint := ask('target', 'SELECT fingerprint_tables(incoming($1))', ARRAY[m.name]);
    deadline := hold_writers(request, m, true) + request.max_pause;
    PERFORM send_to_peer(side, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1', '{}')
    FROM unnest('{source,target}'::text[]) side;
    PERFORM read_from_peer(side, deadline) FROM unnest('{source,target}'::text[]) side;
    RETURN h;
END
$$;

-- Runs under those snapshots, on both servers at once, while writes go on. Returns a failure or NULL.
CREATE FUNCTION snowflake_internal.compare_copies(request snowflake_internal.move_request) RETURNS text[]
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    arguments CONSTANT text[] := ARRAY[m.shards::text, key_labels(keys_of(m))::text];
    differences text;
    problem text;
BEGIN
    PERFORM send_to_peer(side, $ask$SELECT jsonb_object_agg(table_name, ARRAY[row_count, checksum])
                                    FROM checksums($1::int4multirange, move_keys($2::text[], '{}'))$ask$, arguments)
    FROM unnest('{source,target}'::text[]) side;
    SELECT string_agg(format('%s has %s rows here and %s there.', key, ours.value -> 0, theirs.value -> 0), ' ')
    INTO differences
    FROM jsonb_each(read_from_peer('source', 'infinity')::jsonb) ours
    FULL JOIN jsonb_each(read_from_peer('target', 'infinity')::jsonb) theirs USING (key)
    WHERE ours.value IS DISTINCT FROM theirs.value;
    IF differences IS NOT NULL THEN
        PERFORM save_move(m, 'mismatched');
        RETURN ARRAY['55000', 'the target''s copy differs from the source''s rows', differences,
                     'The source still takes all writes. Call snowflake_move() again to copy them anew.'];
    END IF;

    PERFORM send_to_peer('source', $ask$SELECT min(detail) FROM row_faults($1::int4multirange,
                                            move_keys($2::text[], '{}'), $3::boolean)$ask$, arguments || m.is_whole::text);
    problem := ask('target', 'SELECT broken_reference($1)', ARRAY[m.name]);
    problem := coalesce(read_from_peer('source', 'infinity'), problem || '. Copy those rows to the target.');
    PERFORM ask(side, 'COMMIT') FROM unnest('{source,target}'::text[]) side;
    IF problem IS NOT NULL THEN
        RETURN ARRAY['55000', format('cannot move shards %s: %s', show_shards(m.shards), split_part(problem, '. ', 1)),
                     problem, 'Do as the detail says, and call snowflake_move() again.'];
    END IF;
    -- The copy took long enough for anything to have changed.
    PERFORM require_movable(request, false);
    RETURN NULL;
END
$$;

-- Everything that can be slow comes before the writers are held. When this commits, the target has
-- all the rows, and the source refuses their writes and their IDs.
CREATE FUNCTION snowflake_internal.seal_source(request snowflake_internal.move_request, h snowflake_internal.handover)
    RETURNS snowflake_internal.handover LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := outgoing(request.shards);
    -- Moves in opposite directions must lock the servers in one order.
    is_first CONSTANT boolean := instance() COLLATE "C" < ask('target', 'SELECT instance()');
    statements text[];
BEGIN
    PERFORM report_progress(m.shards, 'handing over');
    h.round := target_answer(m, 'infinity') -> 'round';
    -- A long transaction on the target would lengthen the pause, so wait for those now.
    PERFORM ask('target', 'SELECT stop_writers(incoming($1), ''infinity'')', ARRAY[m.name]);
    IF is_first THEN PERFORM pin_tables(m, h.source_fingerprint); END IF;
    h.target_unsealing := ask('target', format('BEGIN; SELECT prepare_takeover(%L, %L)', m.name, h.target_fingerprint));
    IF NOT is_first THEN PERFORM pin_tables(m, h.source_fingerprint); END IF;
    statements := sealing(m.shards, keys_of(m), '', false);
    m.id_shards := m.shards * claimed_shards();
    h.standbys := await_standbys(0, clock_timestamp() + request.max_pause);

    h.held_at := hold_writers(request, m, false);
    PERFORM run_durably(statements), change_ownership('{}', m.id_shards, '{}'), save_move(m, 'sealed');
    PERFORM defer_cancel(true);
    RETURN h;
END
$$;

-- The target's state of the move, as answer_source() gives it.
CREATE FUNCTION snowflake_internal.target_answer(m snowflake_internal.move, deadline timestamptz) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    answer CONSTANT jsonb := ask('target', 'SELECT answer_source($1)', ARRAY[m.name], deadline);
BEGIN
    -- Once the source is sealed, a server that knows nothing of the move cannot speak for the target.
    IF answer ->> 'state' IS NULL AND (answer ->> 'lineage' <> m.peer_lineage OR m.state = 'sealed') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('that server is not the target of the move of shards %s', show_shards(m.shards)),
            DETAIL = format('The target is %s.', m.peer),
            HINT = 'Name the target. If it is lost for good, call snowflake_cancel_move() with unverified => true.';
    END IF;
    RETURN answer;
END
$$;

-- Takes back the seal and the IDs. The caller knows that the target has not taken over, and never will.
CREATE FUNCTION snowflake_internal.reopen_source(m snowflake_internal.move, new_state text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    IF m.state IN ('sealed', 'handed over') THEN
        PERFORM stop_writers(m, 'infinity');
        PERFORM run_durably(unsealing(m.shards, keys_of(m), false));
        -- Under leases, the move may have taken them out of the list.
        PERFORM change_ownership(m.id_shards - coalesce(list, m.id_shards), '{}', m.id_shards) FROM ownership();
    END IF;
    PERFORM save_move(m, new_state);
END
$$;

-- Asks the target to take over. Returns a failure, or NULL if it has.
CREATE FUNCTION snowflake_internal.hand_over(request snowflake_internal.move_request, h snowflake_internal.handover)
    RETURNS text[] LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    deadline timestamptz := h.held_at + request.max_pause;
    was_asked boolean := false;
    bound bigint;
    failure text[];
    hint text;
BEGIN
    BEGIN
        PERFORM defer_cancel(false), revoke_windows(), await_standbys(h.standbys, deadline);
        bound := final_id_bound(m.shards);
        was_asked := true;
        PERFORM ask('target', format('SELECT take_over(%L, %s, %L, %L, %s, %L); COMMIT', m.name, h.round,
                                     h.target_unsealing, m.id_shards, bound,
                                     extract(epoch FROM deadline - clock_timestamp()) || ' s'), '{}', deadline);
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        failure := ARRAY[SQLSTATE, SQLERRM, 'The source is unsealed, and takes all writes again.',
                         coalesce(nullif(hint, ''), 'Call snowflake_move() again, or snowflake_cancel_move().')];
    END;
    IF failure IS NOT NULL AND was_asked THEN
        BEGIN
            deadline := clock_timestamp() + request.max_pause;
            PERFORM connect_target(request.target, deadline);
            was_asked := target_answer(m, deadline) ->> 'state' = 'received';
        EXCEPTION WHEN OTHERS THEN
            RETURN failure[1:2] || ARRAY[
                'The target may have taken over, so the source stays sealed and refuses the shards'' writes.',
                'Call snowflake_move() or snowflake_cancel_move() as soon as the target can be reached.'];
        END;
    END IF;
    IF NOT was_asked THEN
        PERFORM reopen_source(m, 'copying');
        RETURN failure;
    END IF;
    PERFORM report_progress(m.shards, format('the target has taken over, after a pause of %s ms',
                                             round(1000 * extract(epoch FROM clock_timestamp() - h.held_at))));
    PERFORM save_move(m, 'handed over');
    RETURN CASE WHEN failure[1] = '57014' THEN failure[1:2] || ARRAY[
        'The target had taken over already.', 'Call snowflake_move() again, to end the replication.'] END;
END
$$;

-- Under leases, makes each server's list follow the move. The source's goes first, so that the
-- registry has the shards back when the target asks. Another move may be changing a list too.
CREATE FUNCTION snowflake_internal.update_lists(moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    deadline CONSTANT timestamptz := clock_timestamp() + interval '30 s';
    side text;
    statement text;
    written text;
BEGIN
    FOREACH side IN ARRAY '{source,target}'::text[] LOOP
        written := NULL;
        LOOP
            statement := ask(side, 'SELECT list_statement()');
            EXIT WHEN statement IS NULL;
            IF clock_timestamp() > deadline THEN
                RAISE object_not_in_prerequisite_state USING
                    MESSAGE = format('the %s did not take its new snowflake.shards', side),
                    HINT = 'Correct its configuration files, and call snowflake_move() again.';
            END IF;
            PERFORM ask(side, statement), ask(side, 'SELECT pg_reload_conf()'), pg_sleep(0.01);
            written := statement;
        END LOOP;
        IF written IS NOT NULL THEN
            PERFORM report_progress(moving, format('on each standby of the %s, run %s and reload', side, written));
        END IF;
    END LOOP;
END
$$;
