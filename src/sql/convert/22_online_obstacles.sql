CREATE FUNCTION @extschema@.snowflake_convert_publications()
    RETURNS TABLE (relation regclass, publication name, has_updates boolean)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1000
BEGIN ATOMIC
    SELECT DISTINCT coalesce(l.relid, c.oid::regclass), p.pubname, p.pubupdate
    FROM pg_publication p JOIN pg_publication_tables t ON t.pubname = p.pubname
    JOIN pg_namespace n ON n.nspname = t.schemaname
    JOIN pg_class c ON (c.relname, c.relnamespace) = (t.tablename, n.oid)
    LEFT JOIN LATERAL (SELECT relid FROM pg_partition_tree(CASE c.relkind WHEN 'p' THEN c.oid END)) l
           ON true;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_publications()
    IS 'internal: the tables and partitions that are published';

CREATE FUNCTION @extschema@.snowflake_convert_online_obstacles(
        columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    WITH changed AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_details(columns) WHERE is_replaced
    ), tables AS MATERIALIZED (
        SELECT c.relation, pg_describe_object('pg_class'::regclass, c.relation, 0) AS label, t.*
        FROM (SELECT DISTINCT relation FROM changed) c, LATERAL (
            SELECT relkind, relispartition, relreplident FROM pg_class WHERE oid = c.relation
            OFFSET 0) t)
    SELECT label, 'is a generated column, which cannot be added without rewriting its table',
           'Replace it by a column that a trigger keeps, or convert in place.'
    FROM changed WHERE generated <> '' AND NOT is_inherited
    UNION ALL
    SELECT label, 'is an identity column that is to be widened and is not among the keys',
           'Name it as a key, or drop its identity.'
    FROM changed WHERE identity <> '' AND NOT is_key AND NOT is_inherited
    UNION ALL
    SELECT t.label, 'takes part in inheritance other than partitioning', 'Convert in place.'
    FROM tables t
    WHERE t.relkind = 'r' AND NOT t.relispartition AND EXISTS (
        SELECT FROM pg_inherits WHERE inhrelid = t.relation
        UNION ALL SELECT FROM pg_inherits WHERE inhparent = t.relation)
    UNION ALL
    SELECT t.label, 'is published without a replica identity, so its rows cannot be updated',
           'Give it a replica identity.'
    FROM tables t
    WHERE t.relkind = 'r' AND t.relreplident <> 'f'
      AND (t.relation IN (SELECT relation FROM @extschema@.snowflake_convert_publications()
                          WHERE has_updates)) IS TRUE
      AND NOT EXISTS (
          SELECT FROM pg_index i
          WHERE i.indrelid = t.relation AND i.indimmediate
            AND (i.indisreplident OR i.indisprimary AND t.relreplident = 'd') OFFSET 0)
    UNION ALL
    SELECT x.* FROM tables t, LATERAL (
        SELECT pg_describe_object(tableoid, oid, 0),
               'is NOT VALID, and the back-fill could not write a row that breaks it',
               'Validate it or drop it.'
        FROM pg_constraint k
        WHERE conrelid = t.relation AND contype IN ('c', 'n') AND NOT convalidated
          AND coninhcount = 0 AND NOT starts_with(conname, 'snowflake_new_')
          AND pg_get_constraintdef(oid) NOT LIKE '% NOT ENFORCED'
        UNION ALL
        SELECT pg_describe_object(tableoid, oid, 0),
               'would fire after the trigger that keeps the shadow column',
               'Give it a name that sorts before "~".'
        FROM pg_trigger
        -- The bits: for each row, before; insert, update.
        WHERE tgrelid = t.relation AND tgtype & 3 = 3 AND tgtype & 20 <> 0 AND tgname >= '~s'
          AND tgparentid = 0 AND tgfoid <> '@extschema@.snowflake_convert_mirror()'::regprocedure
        OFFSET 0) x
    UNION ALL
    SELECT o.label, x.* FROM @extschema@.snowflake_convert_objects(columns) o, LATERAL (
        SELECT 'is an exclusion constraint, which cannot be built concurrently',
               'Drop it for the time of the conversion, or convert in place.'
        FROM pg_index WHERE o.kind = 'index' AND indexrelid = o.id AND indisexclusion
        UNION ALL
        SELECT 'would have to be refreshed while the swap holds its locks',
               'Run REFRESH MATERIALIZED VIEW ... WITH NO DATA just before the swap and refresh it '
               'afterwards, or convert in place.'
        FROM pg_class WHERE o.kind = 'view' AND oid = o.id AND relkind = 'm' AND relispopulated
        UNION ALL
        SELECT 'keeps the shadow of a column that has been renamed',
               'Give the column its old name until the conversion is finished or undone.'
        FROM pg_trigger g
        WHERE o.kind = 'trigger' AND g.oid = o.id
          AND g.tgfoid = '@extschema@.snowflake_convert_mirror()'::regprocedure AND NOT EXISTS (
              SELECT FROM pg_attribute a WHERE a.attrelid = g.tgrelid AND g.tgname =
                  @extschema@.snowflake_convert_mirror_name(
                      @extschema@.snowflake_convert_shadow(a.attname)))
        OFFSET 0) x
    UNION ALL
    SELECT k.label, 'has no index from which the swap could read its largest value',
           'Create one concurrently.'
    FROM @extschema@.snowflake_convert_details(
        @extschema@.snowflake_convert_new_keys(columns)) k
    WHERE NOT k.is_widened AND NOT EXISTS (
        SELECT FROM pg_index i
        WHERE (i.indrelid, i.indkey[0]) = (k.relation, k.number) AND i.indisvalid
          AND i.indpred IS NULL AND pg_index_column_has_property(i.indexrelid, 1, 'orderable')
        OFFSET 0);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_online_obstacles(
        @extschema@.snowflake_convert_column[])
    IS 'internal: what can be converted only in place';

CREATE FUNCTION @extschema@.snowflake_convert_obstacles(
        columns @extschema@.snowflake_convert_column[], shard bigint, online boolean)
    RETURNS TABLE (code text, object text, problem text, remedy text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 1
    SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT o.code, o.object, o.problem, o.remedy FROM (
        SELECT 1, * FROM @extschema@.snowflake_convert_key_obstacles(columns, shard)
        UNION
        SELECT 2, * FROM @extschema@.snowflake_convert_object_obstacles(columns)
        UNION
        SELECT 3, * FROM @extschema@.snowflake_convert_column_obstacles(columns, online)
        UNION
        SELECT 4, '0A000', object, format('does not work with a bigint key: %s', complaint),
               'Make it accept bigint, or the function that it calls.'
        FROM @extschema@.snowflake_convert_misfits(columns)
        UNION
        SELECT 5, '0A000', * FROM @extschema@.snowflake_convert_citus_obstacles(columns, shard)
        UNION
        SELECT 6, '0A000', * FROM @extschema@.snowflake_convert_online_obstacles(columns)
        WHERE online) o(turn, code, object, problem, remedy)
    ORDER BY o.problem NOT LIKE 'is owned by %', o.turn, o.object COLLATE "C", o.problem COLLATE "C";
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_obstacles(@extschema@.snowflake_convert_column[],
        bigint, boolean)
    IS 'internal: all that stands in the way of a conversion';
