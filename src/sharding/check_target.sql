-- What would spoil a move on its target. The target reports, and the source compares.

-- Without a key, the subscription finds a row by comparing all its columns.
CREATE FUNCTION snowflake_internal.can_compare_rows(leaf regclass) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('SELECT DISTINCT * FROM ONLY %s LIMIT 0', leaf);
    RETURN true;
EXCEPTION WHEN undefined_function THEN
    RETURN false;
END
$$;

-- On the target. The rows that the same move has brought so far do not count.
CREATE FUNCTION snowflake_internal.target_report(request jsonb) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
DECLARE
    moving CONSTANT int4multirange := request ->> 'shards';
    keys CONSTANT move_key[] := move_keys(ARRAY(SELECT jsonb_array_elements_text(request -> 'keys')), '{}');
    is_new CONSTANT boolean := (incoming(request ->> 'name')).state IS NULL;
BEGIN
    RETURN jsonb_build_object(
        'version_number', current_setting('server_version_num')::integer,
        'encoding', current_setting('server_encoding'),
        'claimed', claimed_shards(),
        'is_leased', (ownership()).is_leased,
        'tables', (SELECT jsonb_object_agg(relation::text, jsonb_build_object(
            'columns', columns_of(relation),
            'sequences', (SELECT jsonb_object_agg(counted, reach) FROM counted_columns(ARRAY[key])),
            'has_rows', CASE WHEN is_new THEN table_with_rows(moving, ARRAY[key]) IS NOT NULL END,
            -- A subscription cannot write to one.
            'has_foreign_part', EXISTS (SELECT FROM table_tree(relation) WHERE kind = 'f'))) FROM unnest(keys) key),
        'faults', ARRAY(
            SELECT detail FROM server_faults('target', keys, (request -> 'moves_ids')::boolean)
            UNION ALL
            SELECT format('the target is the %s of another move of shards %s. Finish or cancel that one first.',
                          role, show_shards(shards))
            FROM moves() m WHERE shards && moving AND NOT is_over(m) AND name IS DISTINCT FROM request ->> 'name'
            UNION ALL
            SELECT DISTINCT format('the target is sealed for its subscription %I, as in a move by hand. Complete '
                                   'that move, or drop the subscription and remove its rows.', subscription)
            FROM seals() WHERE is_new AND shards && moving AND subscription_of(subscription) IS NOT NULL
            UNION ALL
            SELECT 'the target has too few workers for a subscription. Raise max_logical_replication_workers, and restart.'
            WHERE current_setting('max_logical_replication_workers')::integer < 2
            UNION ALL
            SELECT format('the target has no partition %s. Create it there.', leaf)
            FROM (SELECT jsonb_array_elements_text(request -> 'leaves')
                  EXCEPT SELECT leaf::text FROM move_leaves(keys)) missing(leaf)
            UNION ALL
            SELECT format('%s has no primary key, and a column whose values cannot be compared. Give it a primary '
                          'key on both servers.', leaf)
            FROM move_leaves(keys) WHERE CASE WHEN identity_columns(leaf) IS NULL THEN NOT can_compare_rows(leaf) END
            UNION ALL
            SELECT format('moving rows refer to %s, which is empty on the target. Copy its rows there.', lookup)
            FROM jsonb_array_elements_text(request -> 'lookups') lookup
            WHERE NOT has_rows(rows_of(to_regclass(lookup)), 'true')));
END
$$;

-- On the source. `there` is the target's node_report() with its target_report().
CREATE FUNCTION snowflake_internal.target_faults(shards int4multirange, keys snowflake_internal.move_key[],
        there jsonb, clock_offset interval)
    RETURNS TABLE (status text, detail text) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT status, detail
    FROM node_report() here,
    LATERAL (SELECT (there ->> 'claimed')::int4multirange * claimed_shards(), there -> 'server' = here -> 'server')
        two(common, is_one_server),
    LATERAL (VALUES
        (there -> 'faults' IS NULL, 'error',
         'the target has an older version of the extension. Run ALTER EXTENSION snowflake UPDATE there.'),
        (is_one_server AND there -> 'database' = here -> 'database', 'error', 'the target is this database.'),
        ((there -> 'is_standby')::boolean, 'error', 'the target is a standby. Name its primary.'),
        (there -> 'layout' <> here -> 'layout', 'error',
         format('the target''s layout is %s, not %s. Run SELECT snowflake_set_layout(%L) there.',
                there -> 'layout', here -> 'layout', here ->> 'layout')),
        (there -> 'old_keys' <> here -> 'old_keys', 'error',
         format('the target''s largest old key is %s, not %s. Run SELECT snowflake_set_old_keys(%2$s) there.',
                there -> 'old_keys', here -> 'old_keys')),
        (there ->> 'spread' IS DISTINCT FROM here ->> 'spread', 'error',
         format('the target spreads old keys over shards %s, not %s. Call snowflake_spread_old_keys() there.',
                coalesce(there ->> 'spread', 'none'), coalesce(here ->> 'spread', 'none'))),
        (there ->> 'encoding' <> current_setting('server_encoding'), 'error',
         format('the target''s encoding is %s. Create its database with the encoding %s.', there ->> 'encoding',
                current_setting('server_encoding'))),
        -- One server's databases share its generator, and so may share a shard.
        (NOT isempty(common) AND NOT is_one_server, 'error',
         format('both servers can make IDs on shards %s. Give each a list of its own, as with ALTER SYSTEM SET '
                'snowflake.shards = ''none'' on a new server, and reload.', show_shards(common))),
        (is_one_server AND (there -> 'is_leased')::boolean AND shards && claimed_shards(), 'error',
         'leases are the whole server''s, so they cannot move between its databases. Name another server.'),
        (clock_offset NOT BETWEEN '-1 s' AND '1 s', 'warning', format('the target''s clock is off by %s', clock_offset))
    ) faults(applies, status, detail)
    WHERE applies
    UNION ALL
    SELECT 'error', jsonb_array_elements_text(there -> 'faults')
    UNION ALL
    SELECT 'error', detail
    FROM unnest(keys), LATERAL (SELECT there -> 'tables' -> relation::text) found(its),
    LATERAL (SELECT ARRAY(SELECT jsonb_array_elements_text(its -> 'columns'))) target(columns),
    LATERAL (VALUES
        (its IS NULL, format('the target has no table %s. Create it there.', relation)),
        (columns <> columns_of(relation) AND its IS NOT NULL,
         format('the target''s %s has other columns: it lacks (%s), and adds (%s). Make them the same with ALTER TABLE.',
                relation, array_to_string(ARRAY(SELECT unnest(columns_of(relation)) EXCEPT SELECT unnest(columns)), ', '),
                array_to_string(ARRAY(SELECT unnest(columns) EXCEPT SELECT unnest(columns_of(relation))), ', '))),
        ((its ->> 'has_rows')::boolean, format('the target''s %s has rows of these shards. Remove them first.', relation)),
        ((its -> 'has_foreign_part')::boolean,
         format('the target''s %s has a foreign partition. Name the partitions that move.', relation))
    ) faults(applies, detail)
    WHERE applies
    UNION ALL
    SELECT 'error',
           format('the target''s sequence for %s.%I would repeat values from here. Give each server''s a range of '
                  'its own with MINVALUE and MAXVALUE, or give the column IDs.', relation, counted)
    FROM counted_columns(keys)
    WHERE reach && (there -> 'tables' -> relation::text -> 'sequences' ->> counted::text)::numrange
$$;
