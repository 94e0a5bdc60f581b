-- Spreading old keys over shards. Their bits would put the first 1,023 on shard 0.

CREATE FUNCTION @extschema@.snowflake_spread_old_keys(shards text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_spread_old_keys(text)
    IS 'from now on, an old key''s shard is the first of the range plus the key modulo its length';
-- Since 1.3.
REVOKE ALL ON FUNCTION @extschema@.snowflake_spread_old_keys(text) FROM PUBLIC;

-- Why old keys may not change their shards now. NULL if they may.
CREATE FUNCTION snowflake_internal.spread_obstacle(OUT detail text, OUT hint text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'Shards have moved to or from this database, or are moving.',
           'Spread old keys before the first move.'
    WHERE has_moved_shards()
    UNION ALL
    SELECT format('A seal stands on %s.', relation), 'Take the seal back with snowflake_unseal() first.'
    FROM seals()
    UNION ALL
    SELECT format('%s is partitioned with snowflake_shard_ops, which reads a key''s bits.', relation),
           'Partition the table in another way first.'
    FROM routed_tables() relation
    UNION ALL
    SELECT format('Old keys are spread over shards %s, and keys of %s may have been made beside them.',
                  spread(), table_id::regclass),
           'Keep that range.'
    FROM colocated_columns()
    WHERE to_regproc(format('%s.snowflake_recorded_spread', extension_schema())) IS NOT NULL
    LIMIT 1
$$;

CREATE FUNCTION snowflake_internal.require_spreadable() RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    obstacle record;
BEGIN
    SELECT * INTO obstacle FROM spread_obstacle();
    IF obstacle.detail IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot spread old keys', DETAIL = obstacle.detail, HINT = obstacle.hint;
    END IF;
END
$$;

-- For a change of the bound on old keys, once they are spread.
CREATE FUNCTION snowflake_internal.require_no_keys_between(present bigint, wanted bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    columns text;
BEGIN
    IF present = wanted THEN RETURN; END IF;
    -- After a move, the rows may be on a server that cannot be searched from here.
    columns := CASE WHEN has_moved_shards() THEN 'the tables that have moved' END;
    columns := coalesce(string_agg(label, ', ' ORDER BY label), columns)
        FROM (SELECT table_id, column_name FROM id_columns()
              UNION SELECT relation, column_name FROM seals()
              UNION SELECT table_id, attname FROM colocated_columns()
                    JOIN pg_attribute ON (attrelid, attnum) = (table_id, parent_number)) keys,
             format('%s.%I', table_id::regclass, column_name) label
        WHERE largest_key(table_id, column_name, greatest(present, wanted), true) > least(present, wanted);
    IF columns IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot change the bound on old keys from %s to %s', present, wanted),
            DETAIL = format('Old keys are spread, so keys between the two in %s would change their shard.', columns),
            HINT = 'Keep the bound, or give those rows new keys first.';
    END IF;
END
$$;

-- Whether rows are placed by their keys' shards here, and old keys can still be spread. With
-- "auto", a list of shards only says which ones the server may lease.
CREATE FUNCTION snowflake_internal.should_spread() RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT CASE
        WHEN spread() IS NOT NULL OR to_regclass('pg_catalog.pg_dist_node') IS NOT NULL THEN false
        WHEN EXISTS (SELECT FROM colocated_columns())
             OR NOT listed_shards() <@ default_shards() + pooled_shards()
                AND current_setting('snowflake.shard_id') !~* 'auto'
            THEN (spread_obstacle()).detail IS NULL
        ELSE false END
$$;

-- The caller needs no rights on the tables, and learns only which of them have old keys.
CREATE FUNCTION snowflake_internal.spread_findings() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'spread', 'warning',
           format('old keys in %s lie on the shards that their bits name, which puts 1 to 1,023 on shard 0 in '
                  'the default layout. Call snowflake_spread_old_keys() before the first move.',
                  convert_some(array_agg(label ORDER BY label)))
    FROM id_columns(false), format('%s.%I', table_id::regclass, column_name) label
    WHERE (SELECT should_spread()) AND largest_key(table_id, column_name, old_keys(), false) IS NOT NULL
    HAVING count(*) > 0
$$;
