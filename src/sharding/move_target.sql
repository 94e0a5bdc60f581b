-- The target's half of a move. The source calls each of these over its connection, and may call any of
-- them again. A call that the source has given up on can still be running, so each goes by the record
-- as it is under the lock.

CREATE FUNCTION snowflake_internal.incoming_in(move_name text, states text[]) RETURNS snowflake_internal.move
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
BEGIN
    PERFORM lock_move_records();
    m := incoming(move_name);
    IF (m.state = ANY (states)) IS NOT TRUE THEN
        RAISE object_not_in_prerequisite_state USING HINT = 'Call the procedure again.',
            MESSAGE = format('this step of the move cannot run in the state "%s"', coalesce(m.state, 'unknown'));
    END IF;
    RETURN m;
END
$$;

-- The target's answer. Unless it is "received", no earlier request to take over can succeed after it.
CREATE FUNCTION snowflake_internal.answer_source(move_name text) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
BEGIN
    PERFORM lock_move_records();
    m := incoming(move_name);
    IF m.state = 'receiving' THEN
        m.round := m.round + 1;
        PERFORM save_move(m, m.state);
        IF subscription_of(m.name) IS NULL THEN m.state := 'discarding'; END IF;
    END IF;
    RETURN jsonb_build_object('state', m.state, 'round', m.round, 'lineage', lineage());
END
$$;

-- From here on, only the subscription can write rows of the shards.
CREATE FUNCTION snowflake_internal.expect_move(move_name text, moving int4multirange, labels text[], source text)
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    keys CONSTANT move_key[] := move_keys(labels, '{}');
    m move := with_keys(NULL, keys);
BEGIN
    IF (incoming(move_name)).state IS NOT NULL THEN RETURN; END IF;
    PERFORM stop_writers(m, 'infinity'), lock_move_records();
    IF (incoming(move_name)).state IS NOT NULL THEN RETURN; END IF;
    PERFORM require_no_move(moving), require_no_other_move(moving);
    PERFORM run_durably(sealing(moving, keys, move_name, false));
    SELECT move_name, 'target', moving, source, 0, now() INTO m.name, m.role, m.shards, m.peer, m.round, m.started_at;
    PERFORM save_move(m, 'preparing');
END
$$;

-- The statement has a password, so no message may quote it.
CREATE FUNCTION snowflake_internal.run_unquoted(statement text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
    SET log_error_verbosity = terse SET client_min_messages = error AS $$
BEGIN
    EXECUTE statement;
EXCEPTION WHEN OTHERS OR query_canceled THEN
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM;
END
$$;

-- Returns a pattern for the names of the slots of the first copy, as ReplicationSlotNameForTablesync()
-- makes them. The search for rows holds up no writer, since the seal has committed.
CREATE FUNCTION snowflake_internal.subscribe(move_name text, source text) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    version CONSTANT integer := current_setting('server_version_num');
    m move := incoming(move_name);
    culprit regclass;
BEGIN
    IF m.state = 'preparing' THEN
        culprit := table_with_rows(m.shards, keys_of(m));
        IF culprit IS NOT NULL THEN
            RAISE object_not_in_prerequisite_state USING HINT = 'Call snowflake_cancel_move(), which leaves them.',
                MESSAGE = format('%s has rows of shards %s already', culprit, show_shards(m.shards));
        END IF;
        PERFORM run_unquoted(format(
            'CREATE SUBSCRIPTION %I CONNECTION %L PUBLICATION %1$I WITH (create_slot = false, '
            'synchronous_commit = on, streaming = off%3$s%4$s)', move_name, source,
            CASE WHEN version >= 150000 THEN ', disable_on_error' END,
            -- From 16 it would write as each table's owner, who may be subject to the table's policies.
            CASE WHEN version >= 160000 AND EXISTS (
                SELECT FROM pg_class WHERE oid = ANY (m.leaves) AND relforcerowsecurity) THEN ', run_as_owner' END));
        PERFORM save_move(incoming_in(move_name, '{preparing}'), 'receiving');
    ELSE
        PERFORM run_unquoted(format('ALTER SUBSCRIPTION %I CONNECTION %L; ALTER SUBSCRIPTION %1$I ENABLE',
                                    move_name, source));
        PERFORM incoming_in(move_name, '{receiving}');
    END IF;
    RETURN format('^pg_%s_sync_\d+_%s$', subscription_of(move_name), (pg_control_system()).system_identifier);
END
$$;

-- A worker that fails is gone within a second. `patience` allows for the pause before the next one.
CREATE FUNCTION snowflake_internal.copy_status(move_name text) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    id CONSTANT oid := subscription_of(move_name);
    tables_left CONSTANT bigint := count(*) FROM pg_subscription_rel WHERE srsubid = id AND srsubstate <> 'r';
BEGIN
    RETURN jsonb_build_object(
        'is_enabled', EXISTS (SELECT FROM pg_subscription WHERE oid = id AND subenabled),
        'tables_left', tables_left,
        'is_working', EXISTS (
            SELECT FROM pg_stat_subscription s, pg_stat_get_activity(s.pid)
            WHERE subid = id AND s.pid IS NOT NULL AND (relid IS NULL) = (tables_left = 0)
              AND backend_start < clock_timestamp() - interval '1 s'),
        'patience', interval '10 s' + 2 * current_setting('wal_retrieve_retry_interval')::interval);
END
$$;

-- The subscription checks no foreign key. The first problem, or NULL.
CREATE FUNCTION snowflake_internal.broken_reference(move_name text) RETURNS text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT format('rows of %s refer to rows of %s that the target lacks (constraint %I)', child, parent, link)
    FROM incoming(move_name) m, move_links(m.shards, keys_of(m))
    WHERE has_rows(rows_of(child) || ' c', child_moves || ' AND ' || dangles) LIMIT 1
$$;

-- The name of a unique index by which one of these rows of the source collides with a row that stays here.
CREATE FUNCTION snowflake_internal.colliding_index(move_name text, table_id regclass, batch jsonb) RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET row_security = off AS $$
DECLARE
    m CONSTANT move := incoming(move_name);
    rival record;
    collides boolean;
BEGIN
    FOR rival IN
        SELECT indexrelid::regclass::text AS name, coalesce(pg_get_expr(indpred, indrelid), 'true') AS scope,
               shard_filter(format('%I', column_name), m.shards) AS moves,
               (SELECT string_agg(pg_get_indexdef(indexrelid, n, false), ', ')
                FROM generate_series(1, indnkeyatts) n) AS columns
        FROM move_leaves(keys_of(m)) JOIN pg_index ON indrelid = leaf WHERE leaf = table_id AND indisunique
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM jsonb_populate_recordset(NULL::%1$s, $1) WHERE %2$s AND (%3$s) IN '
                       '(SELECT %3$s FROM ONLY %1$s WHERE %2$s AND %4$s IS NOT TRUE))',
                       table_id, rival.scope, rival.columns, rival.moves) INTO collides USING batch;
        IF collides THEN RETURN rival.name; END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- In the transaction that will take over, before the source is sealed. Returns the statements that unseal.
CREATE FUNCTION snowflake_internal.prepare_takeover(move_name text, fingerprint text) RETURNS text[]
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := incoming(move_name);
BEGIN
    PERFORM pin_tables(m, fingerprint);
    RETURN unsealing(m.shards, keys_of(m), false);
END
$$;

-- The IDs, the writes and the receipt, in one commit.
CREATE FUNCTION snowflake_internal.take_over(move_name text, asked_round integer, unsealing text[],
        id_shards int4multirange, id_bound bigint, time_left interval)
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    deadline CONSTANT timestamptz := clock_timestamp() + time_left;
    m move := incoming(move_name);
BEGIN
    IF NOT isempty(id_shards) THEN PERFORM advance(id_bound); END IF;
    PERFORM stop_writers(m, deadline), run_durably(unsealing);
    m := incoming_in(move_name, '{receiving}');
    IF m.round <> asked_round THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the source has withdrawn its request to take over the shards',
            HINT = 'Call snowflake_move() again.';
    END IF;
    m.id_shards := id_shards;
    PERFORM change_ownership(id_shards, '{}', '{}'), save_move(m, 'received');
END
$$;

CREATE FUNCTION snowflake_internal.use_receipt(move_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := incoming_in(move_name, '{received}');
BEGIN
    m.is_used := true;
    PERFORM save_move(m, m.state);
END
$$;

-- Once the source has finished, the shards can leave here and return to it. An old standby of the source
-- that is promoted then may have the last copy, and must not delete it on the same receipt.
CREATE FUNCTION snowflake_internal.has_receipt_lapsed(move_name text) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (SELECT FROM incoming(move_name) receipt, moves() later
                   WHERE receipt.is_used AND later.role = 'source' AND later.state <> 'cancelled'
                     AND later.shards && receipt.shards AND later.started_at > receipt.started_at)
$$;

-- The source drops the slot. Without one, DROP SUBSCRIPTION can run in a transaction.
CREATE FUNCTION snowflake_internal.unsubscribe(move_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF subscription_of(move_name) IS NULL THEN RETURN; END IF;
    EXECUTE format('ALTER SUBSCRIPTION %1$I DISABLE; ALTER SUBSCRIPTION %1$I SET (slot_name = NONE);'
                   'DROP SUBSCRIPTION %1$I', move_name);
END
$$;

-- After this the target never takes over. A move that it has not heard of is recorded too, in case
-- the request to expect it is still on its way.
CREATE FUNCTION snowflake_internal.stop_receiving(move_name text, moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
BEGIN
    PERFORM lock_move_records(), settle_mark();
    IF (incoming(move_name)).state IS NULL THEN
        SELECT move_name, 'target', moving, now() INTO m.name, m.role, m.shards, m.started_at;
        PERFORM save_move(m, 'cancelled');
    END IF;
    m := incoming_in(move_name, '{preparing,receiving,reopening,discarding,cancelled}');
    PERFORM save_move(m, CASE m.state WHEN 'preparing' THEN 'reopening' WHEN 'receiving' THEN 'discarding'
                                      ELSE m.state END);
END
$$;

-- The statements that delete the copy. Only one call at a time gets them.
CREATE FUNCTION snowflake_internal.discarding(move_name text) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move := incoming(move_name);
BEGIN
    IF is_over(m) THEN RETURN; END IF;
    PERFORM claim_move(lower(m.shards), true);
    m := incoming(move_name);
    IF m.state = 'discarding' THEN
        RETURN QUERY SELECT verified_removal(m);
    END IF;
END
$$;

-- A plain seal stays where the copy was, and refuses a client with a wrong map. Where nothing was
-- copied, any rows are the target's own.
CREATE FUNCTION snowflake_internal.end_discarding(move_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m CONSTANT move := incoming(move_name);
    has_own_rows CONSTANT boolean := m.state = 'reopening' AND table_with_rows(m.shards, keys_of(m)) IS NOT NULL;
BEGIN
    IF is_over(m) THEN RETURN; END IF;
    PERFORM stop_writers(m, 'infinity');
    PERFORM run_durably(CASE WHEN has_own_rows THEN unsealing(m.shards, keys_of(m), false)
                             ELSE sealing(m.shards, keys_of(m), '', false) END);
    PERFORM save_move(incoming_in(move_name, '{reopening,discarding}'), 'cancelled');
END
$$;

CREATE PROCEDURE snowflake_internal.drop_empty_seals() LANGUAGE plpgsql AS $$
BEGIN
    WHILE snowflake_internal.drop_empty_seal() LOOP
        COMMIT;
    END LOOP;
END
$$;

CREATE PROCEDURE snowflake_internal.discard_copy(move_name pg_catalog.text) LANGUAGE plpgsql AS $$
DECLARE
    statement pg_catalog.text;
BEGIN
    FOR statement IN SELECT snowflake_internal.discarding(move_name) LOOP
        EXECUTE statement;
        COMMIT;
    END LOOP;
    PERFORM snowflake_internal.end_discarding(move_name);
    COMMIT;
    PERFORM snowflake_internal.end_move_call();
    CALL snowflake_internal.drop_empty_seals();
END
$$;
