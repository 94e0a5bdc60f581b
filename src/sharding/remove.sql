-- Deleting the rows that have moved away.

CREATE FUNCTION snowflake_internal.erase_rows(leaf regclass, column_name name, places tid[])
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_erase_rows' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.require_removable(removed int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
DECLARE
    obstacle record;
BEGIN
    PERFORM require_read_committed();
    FOR obstacle IN
        WITH RECURSIVE leaves AS (
            SELECT leaf, column_name FROM move_leaves(keys)
        ), kin(leaf, id) AS (
            SELECT leaf, leaf::oid FROM leaves
            UNION
            SELECT leaf, inhparent FROM kin JOIN pg_inherits ON inhrelid = id
            WHERE (SELECT relispartition FROM pg_class WHERE oid = id)
        ), standing AS (
            SELECT * FROM seals() WHERE shards && removed)
        -- A seal that a dump brought may stand at the shards' new home.
        SELECT 1, format('%s has no seal of its own on shards %s', leaf, show_shards(open)) AS problem,
               'Only what snowflake_seal() has sealed in this database can be removed.' AS remedy
        FROM leaves LEFT JOIN (
            SELECT relation AS leaf, column_name, range_agg(run) AS shut
            FROM standing, unnest(shards) run WHERE is_whole AND NOT is_copy GROUP BY 1, 2
        ) own USING (leaf, column_name), LATERAL (SELECT removed - coalesce(shut, '{}')) unsealed(open)
        WHERE NOT isempty(open)
        UNION ALL
        SELECT 2, format('the subscription %I is bringing these shards to %s', subname, leaf),
               'This is the target. To give the move up, drop the subscription first.'
        FROM leaves JOIN standing ON relation = leaf JOIN pg_subscription ON subname = subscription
        WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
        UNION ALL
        SELECT 3, format('the publication %I would carry the deletes from %s', pubname, leaf),
               'Drop the publication, or take the table out of it.'
        FROM pg_publication, pg_get_publication_tables(pubname::text) JOIN kin ON id = relid
        WHERE pubdelete AND pubname NOT IN (
            -- The row filter of another move keeps these rows out.
            SELECT name FROM moves() WHERE role = 'source' AND NOT is_whole AND NOT shards && removed)
        UNION ALL
        -- As that of an online conversion must, or the rows would come back at its swap.
        SELECT 4, format('the trigger %I on %s must see every delete', tgname, leaf),
               'A removal fires no trigger. Finish the conversion or other work that made this one.'
        FROM leaves JOIN pg_trigger ON tgrelid = leaf
        WHERE tgenabled = 'A' AND tgtype & 8 <> 0 AND tgfoid <> 'refuse_sealed()'::regprocedure
        UNION ALL
        -- A coordinator keeps making the IDs of rows that it routes elsewhere.
        SELECT 5, format('shards %s are still this server''s', show_shards(removed * listed)),
               'Hand them over first, which takes them out of snowflake.shards.'
        FROM leaves JOIN standing ON relation = leaf, listed_shards() listed
        WHERE subscription = '' AND NOT is_copy AND removed && listed
          AND NOT EXISTS (SELECT FROM unnest(keys) k, table_tree(k.relation) WHERE kind = 'f')
        ORDER BY 1, 2
    LOOP
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot remove: ' || obstacle.problem, HINT = obstacle.remedy;
    END LOOP;
END
$$;

-- `scope` is a condition on the parent's rows, p.
CREATE FUNCTION snowflake_internal.require_no_children(link record, scope text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    IF has_rows(link.pairs, format('%s AND %s AND %s IS NOT TRUE', scope, link.parent_moves,
                                   coalesce(link.child_moves, 'false'))) THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot remove: rows of %s that did not move refer to rows of %s that did',
                             link.child, link.parent),
            HINT = format('Change or delete those rows, or drop the constraint %I.', link.link);
    END IF;
END
$$;

-- One batch: the sealed rows in a range of pages. Each looks again at all that could forbid it.
CREATE FUNCTION snowflake_internal.remove_batch(shards text, labels text[], table_id regclass,
        first_page bigint, end_page bigint)
    RETURNS bigint LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET row_security = off AS $$
DECLARE
    removed CONSTANT int4multirange := parse_shards(shards);
    keys CONSTANT move_key[] := move_keys(labels, '{}');
    key CONSTANT name := column_name FROM move_leaves(keys) WHERE leaf = table_id;
    pages CONSTANT text := format('p.ctid >= ''(%s,0)'' AND p.ctid < ''(%s,0)''', first_page, end_page);
    batch CONSTANT text := format('SELECT ctid FROM ONLY %s p WHERE %s AND %s', table_id, pages,
                                  shard_filter(format('%I', key), removed));
    link record;
    count bigint;
BEGIN
    EXECUTE format('LOCK TABLE ONLY %s IN ROW EXCLUSIVE MODE', table_id);
    PERFORM require_removable(removed, keys);
    FOR link IN SELECT * FROM move_links(removed, keys)
                WHERE table_id IN (SELECT member FROM table_tree(parent)) LOOP
        -- The row locks wait for those who are adding a child, and keep others from it.
        EXECUTE format('SELECT count(*) FROM (%s FOR UPDATE) locked', batch);
        PERFORM require_no_children(link, format('p.tableoid = %L AND %s', table_id::oid, pages));
    END LOOP;
    EXECUTE format('SELECT erase_rows($1, $2, ARRAY(%s))', batch) INTO count USING table_id, key;
    RETURN count;
END
$$;

-- A batch may have failed, or a rewrite may have moved rows to pages that were done.
CREATE FUNCTION snowflake_internal.require_removed(shards text, labels text[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    culprit CONSTANT regclass := table_with_rows(parse_shards(shards), move_keys(labels, '{}'));
BEGIN
    IF culprit IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s still has rows of shards %s', culprit, shards),
            HINT = 'Run the statements of snowflake_remove_sealed() again.';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.removal(removed int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    batch_pages CONSTANT bigint := 512;
    arguments CONSTANT text := format('%L, %L', show_shards(removed), key_labels(keys));
    link record;
    culprit regclass;
BEGIN
    PERFORM require_removable(removed, keys);
    SELECT leaf INTO culprit
    FROM move_leaves(keys) k JOIN seals() s ON (s.relation, s.column_name) = (leaf, k.column_name)
    WHERE CASE WHEN is_late AND shards && removed
               THEN has_rows(rows_of(leaf), shard_filter(format('%I', k.column_name), removed)) END;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot remove: %s was attached after the seal, with rows of its shards',
                             culprit),
            HINT = 'Copy those rows to the target too, and call snowflake_seal() again.';
    END IF;
    FOR link IN SELECT * FROM move_links(removed, keys) WHERE parent_moves IS NOT NULL LOOP
        PERFORM require_no_children(link, 'true');
    END LOOP;
    -- Children go first, as far as cycles allow, so that a dump taken half-way can be restored.
    RETURN QUERY
    WITH RECURSIVE leaves AS (
        SELECT leaf FROM move_leaves(keys)
    ), above(leaf, id) AS (
        SELECT leaf, leaf::oid FROM leaves
        UNION
        SELECT leaf, member::oid
        FROM above JOIN pg_constraint ON conrelid = id AND contype = 'f', table_tree(confrelid))
    SELECT format('SELECT snowflake_internal.remove_batch(%s, %L, %s, %s) AS removed', arguments,
                  leaf, page, page + batch_pages)
    FROM (SELECT leaf, count(*) AS depth FROM above GROUP BY 1) ranked,
         generate_series(0, pg_relation_size(leaf) / current_setting('block_size')::bigint - 1,
                         batch_pages) page
    ORDER BY depth DESC, leaf::text COLLATE "C", page;
    RETURN NEXT format('SELECT snowflake_internal.require_removed(%s)', arguments);
END
$$;

-- The rows under a subscription's seal are a copy. Nothing here shows that other rows have one.
CREATE FUNCTION snowflake_internal.removal_by_hand(removed int4multirange,
        keys snowflake_internal.move_key[], unverified boolean)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM require_no_move(removed);
    RETURN QUERY SELECT removal(removed, keys);
    IF unverified IS NOT TRUE AND EXISTS (
        SELECT FROM move_leaves(keys) JOIN seals() s ON s.relation = leaf
        WHERE shards && removed AND subscription = '' AND NOT is_copy)
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot remove: nothing shows that another server has the rows of shards %s',
                             show_shards(removed)),
            HINT = 'After snowflake_move(), call snowflake_finish_move(). If you have copied the rows '
                   'yourself and compared them, pass unverified => true.';
    END IF;
END
$$;

CREATE FUNCTION @extschema@.snowflake_remove_sealed(shards text, keys text[], unverified boolean = false)
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT snowflake_internal.removal_by_hand(snowflake_internal.parse_shards(shards),
        snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true)), unverified);
END;
COMMENT ON FUNCTION @extschema@.snowflake_remove_sealed(text, text[], boolean)
    IS 'the statements that delete the sealed rows of these shards, in batches';
