-- What snowflake_check() finds in partitioned tables.

CREATE FUNCTION snowflake_internal.routed_tables() RETURNS SETOF regclass
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT partrelid::regclass FROM pg_partitioned_table
    WHERE EXISTS (SELECT FROM pg_opclass c WHERE c.oid = ANY (partclass) AND c.opcname = 'snowflake_shard_ops')
$$;

CREATE FUNCTION snowflake_internal.routing_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'routing', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce('snowflake_shard_ops needs '
                    || CASE WHEN spread() IS NULL THEN 'shard=13 sequence=10 lowest=sequence'
                            ELSE 'old keys that are not spread' END
                    || ', and so does not route by shard in: ' || string_agg(relation::text, ', ' ORDER BY relation)
                    || '. Partition those tables in another way.',
                    'no table uses snowflake_shard_ops with a layout that it does not fit')
    FROM routed_tables() relation
    WHERE current_layout() NOT LIKE '% shard=13 sequence=10 %=sequence' OR spread() IS NOT NULL
$$;

-- A table should be ready for three days, or for two more partitions where those are shorter. One
-- that is itself a range of its parent is left to the parent.
CREATE FUNCTION snowflake_internal.partitions_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH by_id AS MATERIALIZED (
        SELECT partrelid::regclass AS parent, partdefid <> 0 AS has_default
        FROM pg_partitioned_table
             JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
             JOIN pg_opclass c ON c.oid = partclass[0]
        WHERE partstrat = 'r' AND partnatts = 1 AND opcname = 'int8_ops'
          AND (attrelid, attname) IN (SELECT table_id, column_name FROM id_columns(false))
          AND NOT EXISTS (SELECT FROM pg_inherits JOIN pg_partitioned_table up ON up.partrelid = inhparent
                          WHERE inhrelid = attrelid AND up.partstrat = 'r')
    ), short AS (
        SELECT parent, CASE WHEN ready IS NULL AND NOT has_default THEN 'error' ELSE 'warning' END AS level,
               coalesce('after ' || time_of(upper(ready)::bigint), 'for the present') AS lack
        FROM by_id CROSS JOIN first_id(clock_timestamp()) present
             CROSS JOIN LATERAL (
                 SELECT range_agg(numrange(first, stop)) AS taken,
                        min(stop::numeric - first) FILTER (WHERE first <= present AND present < stop) AS width
                 FROM partition_bounds(parent)) bounds
             LEFT JOIN unnest(taken) ready ON ready @> present::numeric
        WHERE ready IS NULL
           OR upper(ready) < least(first_id(clock_timestamp() + '72 hours'), present + 2 * width))
    SELECT 'partitions', coalesce(min(level), 'ok'),
           coalesce(string_agg(format('%s has no partition %s', parent, lack), '; ' ORDER BY parent::text)
                    || '. Call snowflake_maintain_partitions(), and run it on a schedule.',
                    'no table that is partitioned by ID is running out of partitions')
    FROM short
$$;
