-- The rows of snowflake_check() about seals, and about rows on the wrong server.

CREATE FUNCTION snowflake_internal.stray_shard(relation regclass, number smallint,
        largest_old_key bigint)
    RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_stray_shard' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
REVOKE ALL ON FUNCTION snowflake_internal.stray_shard(regclass, smallint, bigint) FROM PUBLIC;

-- Only a row's own key counts: a reference may well lead to another server. So may the rows that a
-- subscription or Citus brings. The caller needs no rights on the tables, and learns only a shard.
CREATE FUNCTION snowflake_internal.placement_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
DECLARE
    listed CONSTANT int4multirange := listed_shards();
    last_id CONSTANT bigint := first_id('infinity') - 1;
    largest_old_key CONSTANT bigint := old_keys();
BEGIN
    IF isempty(listed) IS NOT FALSE OR to_regclass('pg_catalog.pg_dist_node') IS NOT NULL THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE copies(id) AS (
        SELECT srrelid FROM pg_subscription_rel
        UNION
        SELECT inhrelid FROM copies JOIN pg_inherits ON inhparent = id
    ), keys AS (
        SELECT table_id, column_name FROM id_columns()
        UNION
        SELECT relation, column_name FROM seals()
    ), samples AS MATERIALIZED (
        SELECT table_id, column_name, coalesce(stray_shard(table_id, attnum, largest_old_key), (
            SELECT shard_of(newest) FROM largest_key(table_id, column_name, last_id, false) newest
            WHERE newest > largest_old_key AND NOT shard_of(newest) <@ listed)) AS shard
        FROM keys, LATERAL (
            SELECT attnum FROM pg_attribute JOIN pg_index ON indrelid = attrelid AND indkey[0] = attnum
            WHERE (attrelid, attname) = (table_id, column_name) AND indisprimary OFFSET 0) key
        WHERE table_id NOT IN (TABLE copies))
    SELECT 'placement', 'warning',
           format('this database has rows of shards that it does not own: %s. Call '
                  'snowflake_finish_move(), or add the shard to snowflake.shards.',
                  string_agg(format('%s.%I (shard %s)', table_id::regclass, column_name, shard), ', '
                             ORDER BY table_id::regclass::text))
    FROM samples WHERE shard IS NOT NULL HAVING count(*) > 0;
END
$$;

CREATE FUNCTION snowflake_internal.seal_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    WITH standing AS (
        SELECT * FROM seals() WHERE NOT isempty(shards)
    ), findings(status, pattern, shards, relation) AS (
        SELECT 'error', 'the seal on shards %s has a trigger off or missing in %s. Call '
                        'snowflake_seal() again, and compare the rows with the target''s.',
               shards, relation
        FROM standing WHERE NOT is_whole AND NOT is_copy
        UNION ALL
        SELECT 'error', 'the seal on shards %s does not cover the heir %s. Call snowflake_seal() again.',
               shards, inhrelid::regclass
        FROM standing s JOIN pg_inherits ON inhparent = relation JOIN pg_class c ON c.oid = inhrelid
        WHERE NOT is_copy AND relkind = 'r' AND NOT relispartition
          AND NOT EXISTS (SELECT FROM standing h WHERE h.relation = inhrelid AND h.shards @> s.shards)
        UNION ALL
        SELECT 'warning', 'shards %s are this server''s, and sealed in %s. Finish the move, or call '
                          'snowflake_unseal().',
               shards * listed, relation
        FROM standing, listed_shards() listed WHERE shards && listed AND NOT is_copy AND NOT is_inherited
        UNION ALL
        SELECT 'ok', CASE WHEN is_copy THEN 'a dump brought a seal on shards %s in %s'
                          ELSE 'shards %s are sealed in %s' END, shards, relation
        FROM standing WHERE NOT is_inherited)
    SELECT 'seals', status, string_agg(detail, '; ' ORDER BY detail)
    FROM (SELECT status, format(pattern, show_shards(shards),
                                string_agg(relation::text, ', ' ORDER BY relation::text)) AS detail
          FROM findings GROUP BY status, pattern, shards) grouped
    GROUP BY status ORDER BY array_position('{error,warning,ok}', status) LIMIT 1
$$;

CREATE FUNCTION snowflake_internal.move_findings() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT 'moves', min(status), string_agg(detail, ' ' ORDER BY status, detail) FROM (
        SELECT 'error', format('snowflake.shards does not follow a move, so the wrong shards are leased. '
                               'Run %s and reload.', statement)
        FROM (SELECT CASE WHEN has_moved_shards() THEN list_statement() END) list(statement)
        WHERE statement IS NOT NULL
        UNION ALL
        SELECT CASE WHEN state IN ('sealed', 'diverged') THEN 'error' ELSE 'warning' END,
               format('The move of shards %s has stopped in the state "%s". Call snowflake_move() or '
                      'snowflake_cancel_move().', show_shards(shards), state)
        FROM moves() WHERE role = 'source' AND state NOT IN ('handed over', 'removing', 'finished')
                       AND mover(shards) IS NULL AND NOT pg_is_in_recovery()) found(status, detail)
    HAVING count(*) > 0
$$;
