-- What a database records of its moves, and of the shards that they have brought or taken away.
-- README.md has the states. Both records are the bodies of functions that are no members of the
-- extension: they commit with a seal, reach standbys and dumps, and are in no publication.

-- Since 1.3.
CREATE TYPE snowflake_internal.move AS (
    name text,                  -- also that of its publication, slot and subscription
    mark bigint,                -- tells it from a move that a dump brought
    role text,                  -- source or target
    state text,
    shards int4multirange,
    id_shards int4multirange,   -- those of them on which the source made IDs
    tables oid[],               -- with `numbers`, its keys, which so follow a rename
    numbers smallint[],
    leaves oid[],               -- the tables that are copied
    identities jsonb,           -- by table, the replica identity to put back
    is_whole boolean,           -- whether the publication has no row filter
    peer text,                  -- the other server, with no password
    peer_lineage text,
    sync_slots text,            -- a pattern for the slots of the first copy
    round integer,              -- the target takes over only in its latest round
    is_used boolean,            -- whether the source has deleted its rows on this receipt
    started_at timestamptz,
    changed_at timestamptz);

-- The arguments of snowflake_move, resolved. It has passwords, and is never stored.
-- Since 1.3.
CREATE TYPE snowflake_internal.move_request AS (
    shards int4multirange, source text, target text, keys snowflake_internal.move_key[],
    stays regclass[], max_pause interval, peer text);

-- What the steps of move_handover.sql pass on to each other. None of it outlasts the call.
-- Since 1.3.
CREATE TYPE snowflake_internal.handover AS (
    source_fingerprint text, target_fingerprint text, round integer, target_unsealing text[],
    standbys integer, held_at timestamptz);

-- Each holds a Unix time in ms. The second is that of the update from 1.2 or before.
-- Since 1.3.
CREATE SEQUENCE snowflake_internal.last_refusal;
CREATE SEQUENCE snowflake_internal.updated_at;
GRANT SELECT ON snowflake_internal.last_refusal, snowflake_internal.updated_at TO PUBLIC;

CREATE FUNCTION snowflake_internal.lock_move_records() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_lock_move_records' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.moves() RETURNS SETOF snowflake_internal.move
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 2
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT m.* FROM pg_proc, jsonb_populate_recordset(NULL::move, split_part(prosrc, '$moves$', 2)::jsonb) m
    WHERE (proname, pronamespace) = ('recorded_moves', 'snowflake_internal'::regnamespace)
      AND (SELECT own_mark()) IN (m.mark, 0);
END
$$;

CREATE FUNCTION snowflake_internal.is_over(m snowflake_internal.move) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN m.state IN ('finished'::text, 'received'::text, 'cancelled'::text);

-- The move of exactly these shards away from here that is not over, or NULL.
CREATE FUNCTION snowflake_internal.outgoing(moving int4multirange) RETURNS snowflake_internal.move
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN (SELECT m FROM moves() m WHERE role = 'source' AND shards = moving AND NOT is_over(m));
END
$$;

CREATE FUNCTION snowflake_internal.incoming(move_name text) RETURNS snowflake_internal.move
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN (SELECT m FROM moves() m WHERE role = 'target' AND name = move_name);
END
$$;

-- Without the tables that have been dropped since.
CREATE FUNCTION snowflake_internal.keys_of(m snowflake_internal.move)
    RETURNS snowflake_internal.move_key[]
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT ROW(attrelid, attname)::move_key
                 FROM unnest(m.tables, m.numbers) WITH ORDINALITY key(id, number, rank)
                 JOIN pg_attribute ON (attrelid, attnum) = (id, number) AND NOT attisdropped
                 ORDER BY rank);
END
$$;

CREATE FUNCTION snowflake_internal.with_keys(m snowflake_internal.move, keys snowflake_internal.move_key[])
    RETURNS snowflake_internal.move
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    SELECT array_agg(attrelid ORDER BY attrelid), array_agg(attnum ORDER BY attrelid) INTO m.tables, m.numbers
    FROM unnest(keys) JOIN pg_attribute ON (attrelid, attname) = (relation::oid, column_name);
    m.leaves := ARRAY(SELECT leaf::oid FROM move_leaves(keys) ORDER BY 1);
    RETURN m;
END
$$;

CREATE FUNCTION snowflake_internal.write_record(name text, body text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET check_function_bodies = off AS $$
BEGIN
    PERFORM run_durably(ARRAY[format(
        'CREATE OR REPLACE FUNCTION snowflake_internal.%I() RETURNS text LANGUAGE sql AS %L', name, body)]);
END
$$;

-- Records the move in a new state. A target keeps its records for good, as the receipts. A source
-- keeps the latest for each shard.
CREATE FUNCTION snowflake_internal.save_move(m snowflake_internal.move, new_state text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM lock_move_records();
    IF m.state IS DISTINCT FROM new_state THEN m.changed_at := clock_timestamp(); END IF;
    m.state := new_state;
    m.mark := own_mark();
    IF is_over(m) THEN
        SELECT NULL, NULL, NULL INTO m.tables, m.numbers, m.leaves;
    END IF;
    PERFORM write_record('recorded_moves', format('SELECT $moves$%s$moves$', jsonb_strip_nulls(to_jsonb(ARRAY(
        SELECT kept FROM moves() kept
        WHERE kept.role <> m.role OR kept.name <> m.name
              AND NOT (m.role = 'source' AND is_over(kept) AND kept.shards <@ m.shards)) || m))));
END
$$;

-- src/generator/ownership.cpp reads this record.
CREATE FUNCTION snowflake_internal.change_ownership(gained int4multirange, lost int4multirange,
        taken_back int4multirange)
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM lock_move_records();
    PERFORM write_record('recorded_ownership', format('SELECT ''%s;%s;%s''', own_mark(),
        shard_list(received + gained), shard_list(handed_over + lost - gained - taken_back)))
    FROM ownership() WHERE NOT isempty(gained + lost + taken_back);
END
$$;

CREATE FUNCTION snowflake_internal.has_moved_shards() RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT EXISTS (SELECT FROM moves() WHERE state <> 'cancelled')
        OR EXISTS (SELECT FROM pg_proc
                   WHERE (proname, pronamespace) = ('recorded_ownership', 'snowflake_internal'::regnamespace)
                     AND prosrc !~ ';none;none')
$$;

-- A move relies on its seals for as long as it can still be cancelled.
CREATE FUNCTION snowflake_internal.require_no_move(touched int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
BEGIN
    FOR m IN SELECT * FROM moves() k
             WHERE shards && touched AND NOT is_over(k) AND state NOT IN ('removing', 'diverged') LOOP
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database is the %s of a move of shards %s', m.role, show_shards(m.shards)),
            DETAIL = format('Its state is "%s", and the other server is %s.', m.state, m.peer),
            HINT = 'Call snowflake_finish_move() or snowflake_cancel_move() on the source.';
    END LOOP;
END
$$;

-- A seal calls this as it refuses a write. setval outlasts the rollback.
CREATE FUNCTION snowflake_internal.note_refusal(shard integer) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM setval('last_refusal', (extract(epoch FROM clock_timestamp()) * 1000)::bigint)
    FROM moves() m WHERE role = 'source' AND NOT is_over(m) AND shard <@ shards;
END
$$;

-- The process whose call is working on the move. See move_lock() in move_call.cpp.
CREATE FUNCTION snowflake_internal.mover(shards int4multirange) RETURNS integer
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pid FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database()
    WHERE locktype = 'object' AND granted
      AND (classid, objid, objsubid) = ('pg_extension'::regclass, lower(shards)::oid, 1)
$$;

CREATE FUNCTION snowflake_internal.subscription_of(move_name text) RETURNS oid
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.oid FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid
    WHERE subname = move_name AND datname = current_database()
$$;

-- The source counts the rows that it is sending, and the target those that it is loading.
CREATE FUNCTION snowflake_internal.move_progress()
    RETURNS TABLE (shards text, role text, peer text, state text, pid integer, started_at timestamptz,
                   changed_at timestamptz, tables integer, tables_left bigint, rows_copying bigint,
                   lag_bytes bigint, name text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 2
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT show_shards(shards), role, peer, state, CASE WHEN NOT is_over(m) THEN mover(shards) END,
           started_at, changed_at, cardinality(leaves),
           CASE WHEN state = 'receiving' THEN (
               SELECT count(*) FROM pg_subscription_rel
               WHERE srsubid = (SELECT subscription_of(name)) AND srsubstate <> 'r') END,
           (SELECT sum(tuples_processed)::bigint FROM pg_stat_progress_copy
            WHERE datname = current_database() AND CASE role
                WHEN 'source' THEN pid IN (SELECT active_pid FROM pg_replication_slots WHERE slot_name ~ sync_slots)
                ELSE pid IN (SELECT pid FROM pg_stat_subscription WHERE subname = name) END),
           (SELECT CASE WHEN NOT pg_is_in_recovery() THEN (pg_current_wal_lsn() - confirmed_flush_lsn)::bigint END
            FROM pg_replication_slots WHERE slot_name = name AND role = 'source'),
           name
    FROM moves() m ORDER BY started_at
$$;

CREATE VIEW @extschema@.snowflake_moves AS SELECT * FROM snowflake_internal.move_progress();
COMMENT ON VIEW @extschema@.snowflake_moves IS 'the moves of shards from and to this database';

-- Since 1.3.
GRANT SELECT ON @extschema@.snowflake_moves TO PUBLIC;
