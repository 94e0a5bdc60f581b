-- The source's steps that start the copy, follow it, and end it.

CREATE FUNCTION snowflake_internal.log_whole_row() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_log_whole_row' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The functions of the triggers that moves make.
CREATE FUNCTION snowflake_internal.move_triggers() RETURNS oid[]
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS $$ SELECT '{refuse_sealed(), log_whole_row()}'::regprocedure[]::oid[] $$;

-- Raises what snowflake_check_move() finds. Its warnings are for the first look, which reads the rows.
CREATE FUNCTION snowflake_internal.require_movable(request snowflake_internal.move_request, reads_rows boolean)
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    errors text[];
    warnings text[];
    warning text;
BEGIN
    SELECT array_agg(detail) FILTER (WHERE status = 'error'), array_agg(detail) FILTER (WHERE status = 'warning')
    INTO errors, warnings
    FROM check_move(request.shards, request.keys, request.stays, request.target, false, reads_rows);
    IF errors IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot move shards %s: %s', show_shards(request.shards),
                             rtrim(split_part(errors[1], '. ', 1), '.')),
            DETAIL = array_to_string(errors, E'\n'),
            HINT = 'Do as the detail says, and call snowflake_move() again. snowflake_check_move() is a dry run.';
    END IF;
    FOR warning IN SELECT unnest(warnings) WHERE reads_rows LOOP
        RAISE WARNING '%', warning;
    END LOOP;
END
$$;

-- Checks, and records the move if it is new. Another move may have given a table REPLICA IDENTITY
-- FULL already, and then knows what it had before.
CREATE FUNCTION snowflake_internal.start_move(request snowflake_internal.move_request) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := with_keys(NULL, request.keys);
BEGIN
    PERFORM require_movable(request, true);
    IF (outgoing(request.shards)).state IS NOT NULL THEN RETURN; END IF;
    SELECT 'snowflake_move_' || left(md5(gen_random_uuid()::text), 12), 'source', request.shards, now(),
           request.peer, ask('target', 'SELECT lineage()'),
           least(current_setting('server_version_num'), ask('target', 'SHOW server_version_num')) < '150000'
    INTO m.name, m.role, m.shards, m.started_at, m.peer, m.peer_lineage, m.is_whole;
    PERFORM lock_move_records(), require_no_other_move(m.shards), settle_mark();
    SELECT coalesce(jsonb_object_agg(id, clause), '{}') INTO m.identities
    FROM unnest(m.leaves) id JOIN pg_class c ON c.oid = id, LATERAL (SELECT coalesce(
        (SELECT min(value) FROM moves(), jsonb_each_text(identities) WHERE key = id::text),
        (SELECT indexrelid::text FROM pg_index WHERE indrelid = id AND indisreplident),
        CASE relreplident WHEN 'f' THEN NULL WHEN 'd' THEN 'DEFAULT' ELSE 'NOTHING' END)) before(clause)
    WHERE clause IS NOT NULL AND full_identity_obstacle(id) IS NULL;
    PERFORM save_move(m, 'copying');
END
$$;

-- Makes one more table fit for the publication. False when all are.
CREATE FUNCTION snowflake_internal.prepare_table(moving int4multirange) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(moving);
    -- Triggers fire in the order of their names, and this one must see the row as it will be stored.
    trigger_name CONSTANT text := '~' || m.name;
    unfit record;
BEGIN
    SELECT leaf, column_name, m.identities ? leaf::oid::text AS takes_full INTO unfit
    FROM move_leaves(keys_of(m)) JOIN pg_class c ON c.oid = leaf
    WHERE relreplident <> 'f' AND NOT EXISTS (SELECT FROM pg_trigger WHERE (tgrelid, tgname) = (c.oid, trigger_name))
    LIMIT 1;
    IF NOT FOUND THEN RETURN false; END IF;
    PERFORM lock_for_seal(ARRAY[unfit.leaf], unfit.takes_full);
    IF unfit.takes_full THEN
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', unfit.leaf);
    ELSE
        EXECUTE format('CREATE TRIGGER %1$I BEFORE UPDATE ON %2$s FOR EACH ROW WHEN (OLD.%3$I IS DISTINCT FROM NEW.%3$I) '
                       'EXECUTE FUNCTION log_whole_row(%4$L); ALTER TABLE %2$s ENABLE ALWAYS TRIGGER %1$I',
                       trigger_name, unfit.leaf, unfit.column_name, m.name);
    END IF;
    RETURN true;
END
$$;

-- It lists partitions, and not their parent. A partition that is made later would join it otherwise,
-- without the replica identity, and the application's updates of that partition would fail.
CREATE FUNCTION snowflake_internal.publish(moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(moving);
BEGIN
    IF EXISTS (SELECT FROM pg_publication WHERE pubname = m.name) THEN RETURN; END IF;
    PERFORM run_durably(ARRAY[format('CREATE PUBLICATION %I %s WITH (publish = ''insert, update, delete'')', m.name,
        'FOR TABLE ' || string_agg(concat(rows_of(leaf), CASE WHEN NOT m.is_whole THEN
            format(' WHERE (%s)', shard_filter(format('%I', column_name), moving)) END), ', '))])
    FROM move_leaves(keys_of(m));
END
$$;

-- The slot is made here and not by CREATE SUBSCRIPTION, which can then commit with the target's record.
CREATE FUNCTION snowflake_internal.start_copy(request snowflake_internal.move_request) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := outgoing(request.shards);
    source CONSTANT text := ask('target', 'SELECT connect_source($1, $2), end_move_call()',
                                ARRAY[request.source, instance()]);
BEGIN
    PERFORM report_progress(m.shards, format('copying %s tables to %s', cardinality(m.leaves), request.peer));
    IF NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = m.name) THEN
        PERFORM pg_create_logical_replication_slot(m.name, 'pgoutput');
    END IF;
    PERFORM ask('target', 'SELECT expect_move($1, $2::int4multirange, $3::text[], $4)',
                ARRAY[m.name, m.shards::text, key_labels(keys_of(m))::text, source]);
    m.sync_slots := ask('target', 'SELECT subscribe($1, $2)', ARRAY[m.name, request.source]);
    m.peer := request.peer;
    PERFORM save_move(m, m.state);
END
$$;

-- Whether the target confirms, within that time, all that has committed here. The message commits on
-- another connection, which flushes the WAL and so wakes the walsender.
CREATE FUNCTION snowflake_internal.has_caught_up(move_name text, patience interval, deadline timestamptz)
    RETURNS boolean LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    until CONSTANT timestamptz := least(clock_timestamp() + patience, deadline);
    goal CONSTANT pg_lsn := ask('source', $ask$SET LOCAL synchronous_commit = local;
        SELECT pg_logical_emit_message(true, 'snowflake', '')$ask$, '{}', deadline);
BEGIN
    WHILE NOT EXISTS (SELECT FROM pg_get_replication_slots()
                      WHERE slot_name = move_name AND confirmed_flush_lsn >= goal) LOOP
        IF clock_timestamp() > until THEN RETURN false; END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
    RETURN true;
END
$$;

-- PostgreSQL keeps a subscription's error only in the target's log, so this looks for the cause itself.
CREATE FUNCTION snowflake_internal.fail_stalled(request snowflake_internal.move_request) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET row_security = off AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    batch_pages CONSTANT bigint := 64;
    until CONSTANT timestamptz := clock_timestamp() + interval '1 minute';
    part record;
    batch text;
    index_name text;
BEGIN
    PERFORM require_movable(request, false);
    -- From each table's last pages, which have the newest rows.
    FOR part IN
        SELECT leaf, column_name, page FROM move_leaves(keys_of(m)), generate_series(
            pg_relation_size(leaf) / current_setting('block_size')::bigint, 0, -batch_pages) WITH ORDINALITY p(page, turn)
        ORDER BY turn
    LOOP
        EXECUTE format('SELECT jsonb_agg(t.*) FROM ONLY %s t WHERE ctid >= ''(%s,0)'' AND ctid < ''(%s,0)'' AND %s',
                       part.leaf, greatest(part.page + 1 - batch_pages, 0), part.page + 1,
                       shard_filter(format('%I', part.column_name), m.shards)) INTO batch;
        index_name := ask('target', 'SELECT colliding_index($1, $2::regclass, $3::jsonb)',
                          ARRAY[m.name, part.leaf::text, batch]);
        IF index_name IS NOT NULL THEN
            RAISE unique_violation USING
                MESSAGE = format('the copy has stopped: duplicate key value violates unique constraint %s', index_name),
                DETAIL = format('A moving row of %s has the same value as a row of the target. The target''s log '
                                'has the value.', part.leaf),
                HINT = 'Change the target''s row, and call snowflake_move() again.';
        END IF;
        EXIT WHEN clock_timestamp() > until;
    END LOOP;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('the copy has stopped: subscription %s on the target is not running', m.name),
        DETAIL = 'The target''s log has the cause. The source still takes all writes.',
        HINT = 'Remove the cause and call snowflake_move() again, or call snowflake_cancel_move().';
END
$$;

-- True once the target has every table, and is less than a second behind. False after some seconds
-- of progress, so that the procedure can commit and let go of its snapshot.
CREATE FUNCTION snowflake_internal.follow_copy(request snowflake_internal.move_request) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(request.shards);
    since CONSTANT timestamptz := clock_timestamp();
    worked_at timestamptz := since;
    status jsonb;
    tables_left integer;
BEGIN
    WHILE worked_at < since + interval '10 s' LOOP
        status := ask('target', 'SELECT copy_status($1)', ARRAY[m.name]);
        IF (status -> 'is_working')::boolean OR (status -> 'tables_left')::integer < tables_left THEN
            worked_at := clock_timestamp();
        END IF;
        IF NOT (status -> 'is_enabled')::boolean
           OR clock_timestamp() > worked_at + (status ->> 'patience')::interval THEN
            PERFORM fail_stalled(request);
        END IF;
        tables_left := status -> 'tables_left';
        IF tables_left > 0 THEN
            PERFORM pg_sleep(0.05);
        ELSIF has_caught_up(m.name, '1 s', 'infinity') THEN
            RETURN true;
        END IF;
    END LOOP;
    PERFORM report_progress(m.shards, CASE
        WHEN tables_left = 0 THEN format('the target is %s behind', pg_size_pretty(lag_bytes))
        ELSE format('copied %s of %s tables, and %s rows of the next', tables - tables_left, tables,
                    coalesce(rows_copying, 0)) END)
    FROM (SELECT lag_bytes, tables, rows_copying FROM move_progress() WHERE name = m.name AND role = 'source') progress;
    RETURN false;
END
$$;

-- Drops the slots and the publication. A slot that is in use is first freed of its walsender.
CREATE FUNCTION snowflake_internal.unpublish(moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := outgoing(moving);
    slot record;
BEGIN
    LOOP
        SELECT slot_name, active_pid INTO slot FROM pg_replication_slots
        WHERE database = current_database() AND (slot_name = m.name OR slot_name ~ m.sync_slots);
        EXIT WHEN NOT FOUND;
        BEGIN
            PERFORM pg_drop_replication_slot(slot.slot_name);
        EXCEPTION WHEN object_in_use OR undefined_object THEN
            PERFORM pg_terminate_backend(slot.active_pid), pg_sleep(0.01);
        END;
    END LOOP;
    PERFORM run_durably(ARRAY[format('DROP PUBLICATION IF EXISTS %I', m.name)]);
END
$$;

-- Undoes prepare_table() for one more table. False when none is left. The last move that needs FULL
-- puts the replica identity back.
CREATE FUNCTION snowflake_internal.restore_table(moving int4multirange) RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := outgoing(moving);
    table_id regclass := tgrelid FROM pg_trigger WHERE tgrelid = ANY (m.leaves) AND tgname = '~' || m.name LIMIT 1;
    clause text;
BEGIN
    IF table_id IS NOT NULL THEN
        PERFORM lock_for_seal(ARRAY[table_id], true);
        EXECUTE format('DROP TRIGGER %I ON %s', '~' || m.name, table_id);
        RETURN true;
    END IF;
    SELECT key::oid, value INTO table_id, clause FROM jsonb_each_text(m.identities) LIMIT 1;
    IF NOT FOUND THEN RETURN false; END IF;
    PERFORM lock_for_seal(ARRAY[table_id], true) FROM pg_class WHERE oid = table_id;
    PERFORM lock_move_records();
    IF EXISTS (SELECT FROM pg_class WHERE oid = table_id AND relreplident = 'f')
       AND NOT EXISTS (SELECT FROM moves() WHERE name <> m.name AND identities ? table_id::oid::text) THEN
        IF clause ~ '^\d' THEN
            clause := (SELECT format('USING INDEX %I', relname) FROM pg_class WHERE oid = clause::oid);
        END IF;
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY %s', table_id, coalesce(clause, 'FULL'));
    END IF;
    m.identities := m.identities - table_id::oid::text;
    PERFORM save_move(m, m.state);
    RETURN true;
END
$$;

CREATE PROCEDURE snowflake_internal.end_publishing(moving pg_catalog.int4multirange) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM snowflake_internal.unpublish(moving);
    COMMIT;
    WHILE snowflake_internal.restore_table(moving) LOOP
        COMMIT;
    END LOOP;
    CALL snowflake_internal.drop_empty_seals();
END
$$;
