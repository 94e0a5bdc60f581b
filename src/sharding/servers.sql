-- What each of a move's two servers knows of itself.

-- The same on a server's standbys and clones.
CREATE FUNCTION snowflake_internal.lineage() RETURNS text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s/%s', system_identifier, d.oid) FROM pg_control_system(), pg_database d
    WHERE datname = current_database()
$$;

-- This database of this running server, and no other.
CREATE FUNCTION snowflake_internal.instance() RETURNS text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT concat_ws(' ', lineage(), current_setting('port'), extract(epoch FROM pg_postmaster_start_time()))
$$;

-- The shards on which this database may make IDs. Without a list, leases cover only the shard id.
CREATE FUNCTION snowflake_internal.claimed_shards() RETURNS int4multirange
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN (SELECT CASE WHEN is_leased AND (list IS NULL OR is_auto)
                        THEN owned * (default_shards() + received) ELSE owned END FROM ownership());
END
$$;

-- The lease worker reads only the configuration. This is the statement that makes the list follow
-- the moves, or NULL if it does.
CREATE FUNCTION snowflake_internal.list_statement() RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    RETURN (SELECT format('ALTER SYSTEM SET snowflake.shards = %L', shard_list(claimed_shards()))
            FROM ownership()
            WHERE is_leased AND NOT is_auto AND coalesce(list, default_shards()) <> claimed_shards());
END
$$;

-- How far each physical standby has the WAL. One that is away from its slot counts too. A client that
-- replays nothing, such as pg_receivewal, reports no replay_lsn.
CREATE FUNCTION snowflake_internal.standbys() RETURNS TABLE (name text, flushed pg_lsn, is_away boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_stat_clear_snapshot();
    RETURN QUERY
    SELECT application_name, flush_lsn, false FROM pg_stat_replication
    WHERE replay_lsn IS NOT NULL
      AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid AND slot_type = 'logical')
    UNION ALL
    SELECT slot_name::text, restart_lsn, true FROM pg_replication_slots
    WHERE slot_type = 'physical' AND NOT active AND restart_lsn IS NOT NULL;
END
$$;

-- Waits until they all, and no fewer than `fewest`, have what is committed. Returns their number.
CREATE FUNCTION snowflake_internal.await_standbys(fewest integer, deadline timestamptz) RETURNS integer
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    goal CONSTANT pg_lsn := pg_current_wal_flush_lsn();
    present integer;
    behind text;
BEGIN
    LOOP
        SELECT count(*), string_agg(name, ', ') FILTER (WHERE (flushed >= goal) IS NOT TRUE)
        INTO present, behind FROM standbys();
        IF behind IS NULL AND present >= fewest THEN RETURN present; END IF;
        IF clock_timestamp() > deadline THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('a standby did not confirm the move in time: %s', coalesce(behind, 'it has gone')),
                DETAIL = 'If it were promoted, it would not know where the shards are.',
                HINT = 'Let the standby catch up, or drop its slot. Then call the procedure again.';
        END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
END
$$;

-- Changes with any DDL that could make the two copies differ without a write. Of the seals, only the
-- move's own counts, since other moves change theirs.
CREATE FUNCTION snowflake_internal.fingerprint_tables(m snowflake_internal.move) RETURNS text
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT md5(concat(string_agg(concat_ws(' ', member, relfilenode, columns_of(member),
        CASE m.role WHEN 'source' THEN relreplident END,
        ARRAY(SELECT (inhrelid, xmin) FROM pg_inherits WHERE inhparent = member ORDER BY inhrelid),
        ARRAY(SELECT (oid, xmin) FROM pg_trigger
              WHERE tgrelid = member AND (tgfoid <> ALL (move_triggers()) AND tgenabled IN ('A', 'R')
                                          OR position(m.name::bytea IN tgargs) > 0) ORDER BY oid),
        ARRAY(SELECT (r.xmin, p.xmin) FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
              WHERE prrelid = member AND pubname = m.name)), ',' ORDER BY member)))
    FROM unnest(keys_of(m)), table_tree(relation) JOIN pg_class c ON c.oid = member
$$;

-- Keeps DDL and autovacuum from the tables, and no reader or writer. A table that the replication does
-- not cover may have been empty when the copies were compared.
CREATE FUNCTION snowflake_internal.pin_tables(m snowflake_internal.move, fingerprint text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', array_to_string(m.tables::regclass[], ', '));
    IF fingerprint_tables(m) IS DISTINCT FROM fingerprint THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'a moving table was changed after the copies were compared',
            HINT = 'Call snowflake_move() again.';
    ELSIF m.role = 'source' AND EXISTS (
        SELECT leaf::oid FROM move_leaves(keys_of(m))
        EXCEPT SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = m.name)
        OR NOT m.leaves <@ (with_keys(m, keys_of(m))).leaves
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'a moving table has gained or lost a partition since the copy began',
            HINT = 'Call snowflake_cancel_move(), and then snowflake_move().';
    END IF;
END
$$;

-- Waits for the tables' writers, and keeps new ones out until the transaction ends.
CREATE FUNCTION snowflake_internal.stop_writers(m snowflake_internal.move, deadline timestamptz) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    IF isfinite(deadline) THEN
        PERFORM set_config('lock_timeout',
                           greatest(1, extract(epoch FROM deadline - clock_timestamp()) * 1000)::integer::text, true);
    END IF;
    PERFORM lock_for_seal(ARRAY(SELECT relation FROM unnest(keys_of(m))), false);
EXCEPTION WHEN lock_not_available THEN
    RAISE lock_not_available USING
        MESSAGE = 'a transaction that writes to the moving tables did not end within max_pause',
        HINT = 'Call snowflake_move() again when it has ended.';
END
$$;
