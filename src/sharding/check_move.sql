-- What would spoil a move. None of this changes anything.

CREATE FUNCTION snowflake_internal.columns_of(relation regclass) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(format('%I %s', attname, format_type(atttypid, atttypmod)) ORDER BY attname)
    FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
$$;

-- The columns that a sequence fills, and the values that it may give.
CREATE FUNCTION snowflake_internal.counted_columns(keys snowflake_internal.move_key[])
    RETURNS TABLE (relation regclass, counted name, reach numrange)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 2
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT DISTINCT relation, attname, numrange(seqmin, seqmax, '[]')
    FROM unnest(keys), table_tree(relation), LATERAL (
        SELECT adnum, refobjid FROM pg_attrdef a JOIN pg_depend ON objid = a.oid
        WHERE adrelid = member AND (classid, refclassid) = ('pg_attrdef'::regclass, 'pg_class'::regclass)
        UNION ALL
        SELECT refobjsubid, objid FROM pg_depend
        WHERE (classid, refclassid, refobjid, deptype)
              = ('pg_class'::regclass, 'pg_class'::regclass, member::oid, 'i')) source(number, id)
    JOIN pg_sequence ON seqrelid = id, pg_attribute
    WHERE (attrelid, attnum) = (member::oid, number)
$$;

-- Why the application's updates would fail if the table were published with REPLICA IDENTITY FULL.
-- This mirrors pub_contains_invalid_column(). PostgreSQL 14 has no prattrs, hence to_jsonb.
CREATE FUNCTION snowflake_internal.full_identity_obstacle(leaf regclass) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('its generated column %I', attname) FROM pg_attribute
    WHERE attrelid = leaf AND attgenerated <> '' AND NOT attisdropped
      AND current_setting('server_version_num')::integer >= 180000
    UNION ALL
    SELECT format('its column list in the publication %I', pubname)
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
    WHERE (prrelid = leaf OR prrelid IN (SELECT pg_partition_ancestors(leaf)))
      AND to_jsonb(r) ->> 'prattrs' IS NOT NULL AND (pubupdate OR pubdelete)
    LIMIT 1
$$;

-- The columns of the index that identifies a row in replication, or NULL.
CREATE FUNCTION snowflake_internal.identity_columns(leaf regclass) RETURNS smallint[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (indkey::smallint[])[:indnkeyatts - 1] FROM pg_class c JOIN pg_index ON indrelid = c.oid
    WHERE c.oid = leaf AND indimmediate AND indisvalid
      AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
$$;

-- What stands in the way on either server. `moves_ids` is whether the right to make IDs changes hands.
CREATE FUNCTION snowflake_internal.server_faults(side text, keys snowflake_internal.move_key[], moves_ids boolean)
    RETURNS TABLE (name text, detail text) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    -- A connection keeps the library that it loaded, and one from before 1.3 knows nothing of moves.
    SELECT 'shards', format('the %s has connections from before its update of the extension. Have them connect '
                            'again, or run SELECT pg_terminate_backend(pid) FROM unnest(%L::integer[]) pid there.',
                            side, array_agg(pid ORDER BY pid))
    FROM pg_stat_activity, updated_at
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type <> 'autovacuum worker'
      AND backend_start < to_timestamp(last_value / 1000.0) HAVING count(*) > 0
    UNION ALL
    SELECT 'shards', format('under leases the move must change the %s''s snowflake.shards, but %s.', side, cause)
    FROM ownership(), LATERAL (VALUES
        (is_auto, 'its snowflake.shard_id is auto, which leases one shard. Set it to a number'),
        (current_setting('allow_alter_system', true) = 'off', 'allow_alter_system is off. Turn it on for the move'),
        ((SELECT source FROM pg_settings WHERE name = 'snowflake.shards') = 'command line',
         'that is set on its command line. Set it in postgresql.conf')) causes(applies, cause)
    WHERE is_leased AND moves_ids AND applies
    UNION ALL
    SELECT 'replication', format('the %s''s slot %I has no standby, which could be promoted without knowing of the '
                                 'move. Start the standby, or run SELECT pg_drop_replication_slot(%2$L).', side, name)
    FROM standbys() WHERE is_away
    UNION ALL
    SELECT DISTINCT 'tables', CASE WHEN pronamespace = 'snowflake_internal'::regnamespace
        THEN format('%s is being converted on the %s. Finish that first.', leaf, side)
        ELSE format('the target''s trigger %I on %s would fire for the copied rows. Run ALTER TABLE %2$s ENABLE '
                    'TRIGGER %1$I there, for the time of the move.', tgname, leaf) END
    FROM move_leaves(keys) JOIN pg_trigger ON tgrelid = leaf JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgenabled IN ('A', 'R') AND tgfoid <> ALL (move_triggers())
      AND (side = 'target' OR pronamespace = 'snowflake_internal'::regnamespace)
    UNION ALL
    SELECT 'replication', format('%s is not logged on the %s. Run ALTER TABLE %1$s SET LOGGED.', leaf, side)
    FROM move_leaves(keys) JOIN pg_class c ON c.oid = leaf WHERE relpersistence <> 'p'
    UNION ALL
    SELECT 'tables', format('the %s''s seal on shards %s has a trigger off or missing in %s. Compare those rows '
                            'with their new home, and call snowflake_seal() again.', side, show_shards(shards), leaf)
    FROM move_leaves(keys) JOIN seals() s ON s.relation = leaf
    WHERE NOT is_whole AND NOT is_copy AND NOT isempty(shards)
    UNION ALL
    -- By two columns, one row could belong to two servers.
    SELECT DISTINCT 'tables', format('the %s shards %s by %I, not by %I. Name that column in keys, or finish the other '
                                     'moves and call snowflake_unseal() there.', side, leaf, other.column_name, k.column_name)
    FROM move_leaves(keys) k JOIN (
        SELECT relation, column_name FROM seals() WHERE NOT is_copy AND NOT isempty(shards)
        UNION ALL
        SELECT leaf, column_name FROM moves() m, move_leaves(keys_of(m)) WHERE NOT is_over(m)
    ) other ON other.relation = leaf AND other.column_name <> k.column_name
$$;

CREATE FUNCTION snowflake_internal.source_faults(moving int4multirange, keys snowflake_internal.move_key[],
        stays regclass[], is_whole boolean)
    RETURNS TABLE (name text, detail text) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT 'tables', format('these tables are in neither keys nor stays: %s. Add each one''s key to keys, or its '
                            'name to stays.', string_agg(id::text, ', ' ORDER BY id::text COLLATE "C"))
    FROM (SELECT id FROM user_tables() id JOIN pg_class c ON c.oid = id WHERE relkind = 'r'
          EXCEPT SELECT leaf FROM move_leaves(keys)
          EXCEPT SELECT member FROM unnest(stays) root, table_tree(root)) left_out HAVING count(*) > 0
    UNION ALL
    SELECT name, format('%s. %s', problem, remedy) FROM seal_obstacles(moving, keys)
    UNION ALL
    SELECT name, detail FROM (SELECT (outgoing(moving)).state IS NULL) move(is_new), LATERAL (VALUES
        (current_setting('wal_level') <> 'logical', 'replication',
         'wal_level is not logical. Run ALTER SYSTEM SET wal_level = logical, and restart.'),
        (is_new AND least(
             current_setting('max_replication_slots')::integer - (SELECT count(*) FROM pg_replication_slots),
             current_setting('max_wal_senders')::integer - (SELECT count(*) FROM pg_stat_replication)) < 3,
         'replication', 'the source has fewer than three free replication slots or WAL senders. Raise '
         'max_replication_slots and max_wal_senders, and restart.'),
        (current_setting('synchronous_standby_names') ~ '\*', 'replication',
         'synchronous_standby_names has a *, so the subscription would count as a standby. List the standbys by name.'),
        (moving && (default_shards() * claimed_shards()), 'shards',
         format('snowflake.shard_id is %s, which would move. Give this server another, or leave it out of the move.',
                current_setting('snowflake.shard_id', true))),
        (moving && claimed_shards() AND EXISTS (
             SELECT FROM unnest(keys), table_tree(coalesce(pg_partition_root(relation), relation)) WHERE kind = 'f'),
         'shards', 'this server is a coordinator, and would lose the IDs that it makes for its foreign partitions. '
         'Move tables between its shard servers only.')) faults(applies, name, detail)
    WHERE applies
    UNION ALL
    -- The rows under such a seal are stale, or only a copy.
    SELECT 'shards', format('shards %s are sealed here, so they have moved or are moving. Call snowflake_move() '
                            'on the server that takes their writes.', show_shards(range_agg(run) * moving))
    FROM move_leaves(keys) JOIN seals() s ON s.relation = leaf, unnest(shards) run
    WHERE run && moving AND (NOT is_copy OR (SELECT moving && handed_over FROM ownership())) HAVING count(*) > 0
    UNION ALL
    SELECT name, detail
    FROM move_leaves(keys) JOIN pg_class c ON c.oid = leaf
    JOIN pg_attribute a ON (attrelid, attname) = (leaf::oid, column_name), full_identity_obstacle(leaf) obstacle,
    LATERAL (VALUES
        (obstacle IS NOT NULL AND (relreplident IN ('d', 'i') AND (is_whole OR attnum = ANY (identity_columns(leaf)))
                                   AND identity_columns(leaf) IS NOT NULL) IS NOT TRUE, 'replication',
         format('%s cannot have REPLICA IDENTITY FULL, because of %s. Make a unique index of NOT NULL columns that '
                'has %I, and run ALTER TABLE %1$s REPLICA IDENTITY USING INDEX with it, on both servers.',
                leaf, obstacle, column_name)),
        (NOT is_whole AND atttypid <> base_type(atttypid), 'replication',
         format('%s.%I is of a domain, which a row filter cannot read. Change its type to %s, and '
                'give it the domain''s default.', leaf, column_name, base_type(atttypid))),
        (attgenerated <> '', 'replication',
         format('%s.%I is generated, so it is not published. Name another column in keys.', leaf, column_name))
    ) faults(applies, name, detail)
    WHERE applies
    UNION ALL
    SELECT 'tables', format('%s.%I may hold the OIDs of large objects, which are not copied. Store the contents as '
                            'bytea. If it holds other numbers, change its type to bigint.', relation, attname)
    FROM unnest(keys) JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped
    JOIN pg_type t ON t.oid = base_type(atttypid)
    WHERE 'oid'::regtype IN (t.oid, base_type(nullif(typelem, 0)))
$$;

-- These read the tables. The move looks again as it compares the copies.
CREATE FUNCTION snowflake_internal.row_faults(shards int4multirange, keys snowflake_internal.move_key[],
        is_whole boolean)
    RETURNS TABLE (name text, detail text) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT 'references', format('the move would separate rows of %s from the rows that they reference in %s. Choose other keys, or drop the '
                                'constraint %I.', child, parent, link)
    FROM move_links(shards, keys)
    WHERE has_rows(pairs, '(' || child_moves || ' IS TRUE) <> (' || parent_moves || ' IS TRUE)')
    UNION ALL
    SELECT 'tables', format('%s has rows of other shards too, so it cannot move whole. Moving part of a table needs '
                            'PostgreSQL 15 on both servers.', leaf)
    FROM move_leaves(keys)
    WHERE CASE WHEN is_whole THEN has_rows(rows_of(leaf), shard_filter(format('%I', column_name), shards) || ' IS NOT TRUE') END
$$;

CREATE FUNCTION snowflake_internal.check_move(shards int4multirange, keys snowflake_internal.move_key[],
        stays regclass[], target text, whole_tables boolean, reads_rows boolean)
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    WITH lookups AS MATERIALIZED (
        SELECT * FROM move_links(shards, keys) WHERE parent_moves IS NULL
    ), ids AS MATERIALIZED (
        SELECT shards * claimed_shards() AS id_shards
    ), answer AS MATERIALIZED (
        SELECT peer.*, whole_tables IS TRUE OR least(current_setting('server_version_num')::integer,
                                                     (report -> 'version_number')::integer) < 150000 AS is_whole
        FROM ids LEFT JOIN LATERAL (SELECT * FROM ask_peer(target, jsonb_build_object(
            'shards', shards, 'keys', key_labels(keys), 'name', (outgoing(shards)).name,
            'moves_ids', NOT isempty(id_shards), 'leaves', ARRAY(SELECT leaf FROM move_leaves(keys)),
            'lookups', ARRAY(SELECT DISTINCT parent FROM lookups WHERE CASE WHEN reads_rows THEN has_rows(pairs, child_moves) END)
        )::text) WHERE target IS NOT NULL) peer ON true
    ), faults(name, status, detail) AS (
        SELECT name, 'error', detail FROM answer, source_faults(shards, keys, stays, is_whole)
        UNION ALL
        SELECT name, 'error', detail FROM ids, server_faults('source', keys, NOT isempty(id_shards))
        UNION ALL
        SELECT name, 'error', detail FROM answer, row_faults(shards, keys, is_whole) WHERE reads_rows
        UNION ALL
        SELECT 'target', 'error', 'the target could not be checked: ' || failure FROM answer WHERE failure IS NOT NULL
        UNION ALL
        SELECT 'target', status, detail FROM answer, target_faults(shards, keys, report, clock_offset)
        UNION ALL
        SELECT 'target', 'warning', 'none was named, so none was checked' WHERE target IS NULL
        UNION ALL
        SELECT 'references', 'warning',
               format('%s refers to %s, which stays. Keep it equal on both servers.', child, parent)
        FROM lookups WHERE target IS NULL
        UNION ALL
        SELECT DISTINCT 'replication', 'warning',
               format('the publication %I would carry the deletes of snowflake_finish_move(), which will refuse. '
                      'Take the moving tables out of it by then.', pubname)
        FROM pg_publication, pg_get_publication_tables(pubname::text)
        WHERE pubdelete AND pubname !~ '^snowflake_move_'
          AND relid IN (SELECT member FROM unnest(keys), table_tree(relation))
        UNION ALL
        SELECT 'shards', 'warning', format(CASE WHEN is_leased
            THEN 'the database %I of this server will lose shards %s too, since leases are the whole server''s.'
            ELSE 'the database %I of this server may go on making IDs on shards %s, which the target can repeat. If '
                 'the two must not share an ID, take the shards out of snowflake.shards.' END, datname, show_shards(id_shards))
        FROM ids, ownership(), pg_database d WHERE d.oid = ANY (other_databases()) AND id_shards && coalesce(list, owned))
    SELECT name, coalesce(status, 'ok'), coalesce(detail, all_is_well)
    FROM (VALUES (1, 'shards', 'they can change hands'),
                 (2, 'tables', 'each moves or stays, and those that move can be sealed'),
                 (3, 'references', 'no foreign key ties a row that moves to one that stays'),
                 (4, 'replication', 'the rows can be published'),
                 (5, 'target', 'it has the same layout, old keys and columns, and none of the rows')
    ) checks(rank, name, all_is_well) LEFT JOIN faults USING (name)
    ORDER BY rank, status, detail COLLATE "C"
$$;

CREATE FUNCTION @extschema@.snowflake_check_move(shards text, keys text[], target text = NULL,
        whole_tables boolean = false, stays text[] = NULL)
    RETURNS TABLE (name text, status text, detail text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT name, status, detail
    FROM snowflake_internal.staying_tables(stays, pg_catalog.current_schemas(true)) staying,
         snowflake_internal.check_move(snowflake_internal.parse_shards(shards),
             snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true), staying), staying, target,
             whole_tables, true);
END;
COMMENT ON FUNCTION @extschema@.snowflake_check_move(text, text[], text, boolean, text[])
    IS 'what would spoil a move of these shards to the server of that connection string';
