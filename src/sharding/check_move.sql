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

-- The target's side.
CREATE FUNCTION snowflake_internal.target_tables(shards int4multirange, labels text[]) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT jsonb_object_agg(relation::text, jsonb_build_object(
        'columns', columns_of(relation),
        'sequences', (SELECT jsonb_object_agg(counted, reach) FROM counted_columns(ARRAY[key])),
        'has_rows', EXISTS (
            SELECT FROM move_leaves(ARRAY[key])
            WHERE has_rows(rows_of(leaf), shard_filter(format('%I', column_name), shards))),
        -- A subscription cannot write to one.
        'has_foreign_part', EXISTS (SELECT FROM table_tree(relation) WHERE kind = 'f')))
    FROM unnest(move_keys(labels, '{}')) key
$$;

CREATE FUNCTION snowflake_internal.target_faults(shards int4multirange,
        keys snowflake_internal.move_key[], target text)
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    WITH answer AS MATERIALIZED (
        SELECT report AS there, failure, clock_offset, node_report() AS here
        FROM ask_peer(target, jsonb_build_object('shards', shards, 'keys', key_labels(keys))::text))
    SELECT 'target', 'error', 'it could not be checked: ' || failure FROM answer WHERE there IS NULL
    UNION ALL
    SELECT 'target', status, detail
    FROM answer, LATERAL (
        SELECT range_agg(int4range(shard::integer, shard::integer + 1)) * shards
        FROM jsonb_array_elements(there -> 'shards') shard) shared(claimed),
    LATERAL (VALUES
        ((there -> 'server', there -> 'database') = (here -> 'server', here -> 'database'), 'error',
         'it is this database'),
        ((there -> 'is_standby')::boolean, 'error', 'it is a standby'),
        (there -> 'layout' <> here -> 'layout', 'error',
         format('its layout is %s, not %s. Call snowflake_set_layout() there.',
                there -> 'layout', here -> 'layout')),
        (there -> 'old_keys' <> here -> 'old_keys', 'error',
         format('its largest old key is %s, not %s. Call snowflake_set_old_keys() there.',
                there -> 'old_keys', here -> 'old_keys')),
        (NOT isempty(claimed) AND there -> 'server' <> here -> 'server', 'error',
         format('it uses or pools shards %s already. Take them from it until the hand-over.',
                show_shards(claimed))),
        (clock_offset NOT BETWEEN '-1 s' AND '1 s', 'warning',
         format('its clock is off by %s', clock_offset))) faults(applies, status, detail)
    WHERE applies AND there IS NOT NULL
    UNION ALL
    SELECT 'target', 'error', detail
    FROM answer, unnest(keys), LATERAL (SELECT there -> 'tables' -> relation::text) found(its),
    LATERAL (VALUES
        (its IS NULL, format('it has no table %s', relation)),
        (its -> 'columns' <> to_jsonb(columns_of(relation)),
         format('its %s has other columns: %s', relation, its -> 'columns')),
        ((its -> 'has_rows')::boolean,
         format('its %s has rows of these shards. Remove them first.', relation)),
        ((its -> 'has_foreign_part')::boolean,
         format('its %s has a foreign partition. Name the partitions that move.', relation))
    ) faults(applies, detail)
    WHERE applies AND there IS NOT NULL
    UNION ALL
    SELECT 'target', 'error',
           format('its sequence for %s.%I would repeat values from here. Give each server''s a range of '
                  'its own with MINVALUE and MAXVALUE, or give the column IDs.', relation, counted)
    FROM answer, counted_columns(keys)
    WHERE reach && (there -> 'tables' -> relation::text -> 'sequences' ->> counted::text)::numrange
$$;

-- With an unfit table in a publication, the application's own updates and deletes fail.
CREATE FUNCTION snowflake_internal.replication_faults(shards int4multirange,
        keys snowflake_internal.move_key[], whole_tables boolean)
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT 'replication', 'error', detail FROM (VALUES
        (current_setting('wal_level') <> 'logical', 'wal_level is not logical. Set it, and restart.'),
        (NOT whole_tables AND current_setting('server_version_num')::integer < 150000,
         'a row filter needs PostgreSQL 15. Upgrade, or move whole tables.')) faults(applies, detail)
    WHERE applies
    UNION ALL
    SELECT name, 'error', detail
    FROM move_leaves(keys) JOIN pg_class c ON c.oid = leaf
    JOIN pg_attribute a ON (attrelid, attname) = (leaf::oid, column_name)
    LEFT JOIN pg_index i ON indrelid = leaf AND indimmediate
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END,
    LATERAL (VALUES
        (relreplident <> 'f' AND indexrelid IS NULL, 'replication',
         format('%s has no replica identity. Give it a primary key.', leaf)),
        (NOT whole_tables AND attnum <> ALL ((indkey::smallint[])[:indnkeyatts - 1]), 'replication',
         format('%s.%I is outside the replica identity. Make a unique index that has it, and use '
                'ALTER TABLE ... REPLICA IDENTITY USING INDEX.', leaf, column_name)),
        (NOT whole_tables AND atttypid <> base_type(atttypid), 'replication',
         format('%s.%I is of a domain, which a row filter cannot read. Change its type to %s, and '
                'give it the domain''s default.', leaf, column_name, base_type(atttypid))),
        (relpersistence <> 'p', 'replication', format('%s is not logged. Use SET LOGGED.', leaf)),
        (CASE WHEN whole_tables THEN has_rows(
             rows_of(leaf), shard_filter(format('%I', column_name), shards) || ' IS NOT TRUE') END,
         'tables', format('%s has rows of other shards too, so it cannot move whole', leaf)),
        (EXISTS (SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
                 WHERE tgrelid = leaf AND pronamespace = 'snowflake_internal'::regnamespace
                   AND tgfoid <> 'refuse_sealed()'::regprocedure),
         'tables', format('%s is being converted. Finish that first.', leaf))
    ) faults(applies, name, detail)
    WHERE applies
$$;

CREATE FUNCTION snowflake_internal.check_move(shards int4multirange,
        keys snowflake_internal.move_key[], target text, whole_tables boolean)
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    WITH links AS (
        SELECT * FROM move_links(shards, keys)
    ), faults(name, status, detail) AS (
        SELECT name, 'error', format('%s. %s', problem, remedy) FROM seal_obstacles(shards, keys)
        UNION ALL
        SELECT * FROM replication_faults(shards, keys, whole_tables IS TRUE)
        UNION ALL
        SELECT * FROM target_faults(shards, keys, target)
        UNION ALL
        SELECT 'target', 'warning', 'none was named, so none was checked' WHERE target IS NULL
        UNION ALL
        SELECT 'references', 'error',
               format('rows of %s would part from their rows in %s. Choose other keys, or drop the '
                      'constraint %I.', child, parent, link)
        FROM links
        WHERE has_rows(pairs, '(' || child_moves || ' IS TRUE) <> (' || parent_moves || ' IS TRUE)')
        UNION ALL
        SELECT 'references', 'warning',
               format('%s refers to %s, which stays. The target needs a copy of it.', child, parent)
        FROM links WHERE parent_moves IS NULL
        UNION ALL
        SELECT 'shards', 'warning',
               format('snowflake.shard_id is %s, which moves. Give this server another first.', shard)
        FROM current_setting('snowflake.shard_id', true) shard WHERE shards && default_shards())
    SELECT name, coalesce(status, 'ok'), coalesce(detail, all_is_well)
    FROM (VALUES (1, 'shards', 'none is in a pool'),
                 (2, 'tables', 'they can be sealed'),
                 (3, 'references', 'no foreign key ties a row that moves to one that stays'),
                 (4, 'replication', 'the rows can be published'),
                 (5, 'target', 'it has the same layout, old keys and columns, and none of the rows')
    ) checks(rank, name, all_is_well) LEFT JOIN faults USING (name)
    ORDER BY rank, status, detail COLLATE "C"
$$;

CREATE FUNCTION @extschema@.snowflake_check_move(shards text, keys text[], target text = NULL,
        whole_tables boolean = false)
    RETURNS TABLE (name text, status text, detail text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT name, status, detail
    FROM snowflake_internal.check_move(snowflake_internal.parse_shards(shards),
        snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true)), target, whole_tables);
END;
COMMENT ON FUNCTION @extschema@.snowflake_check_move(text, text[], text, boolean)
    IS 'what would spoil a move of these shards to the server of that connection string';
