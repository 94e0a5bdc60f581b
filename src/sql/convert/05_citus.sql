-- A body in quotes, since Citus's objects may not exist.
CREATE FUNCTION @extschema@.snowflake_convert_distribution_column(relation regclass) RETURNS name
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN (SELECT column_to_column_name(logicalrelid, partkey) FROM pg_dist_partition
            WHERE logicalrelid = relation);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_distribution_column(regclass)
    IS 'internal: the column by which Citus distributes a table';

-- Citus alters no such sequence, even once its table is undistributed.
CREATE FUNCTION @extschema@.snowflake_convert_is_distributed(sequence regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_object') IS NULL THEN RETURN false; END IF;
    RETURN EXISTS (SELECT FROM pg_dist_object WHERE (classid, objid) = ('pg_class'::regclass, sequence));
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_is_distributed(regclass)
    IS 'internal: whether Citus has put a sequence on its workers';

CREATE FUNCTION @extschema@.snowflake_convert_citus_obstacles(
        columns @extschema@.snowflake_convert_column[], shard bigint)
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 1
BEGIN ATOMIC
    WITH changed AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_details(columns)
        WHERE (needs_default OR is_widened OR is_replaced) AND NOT is_inherited
          AND snowflake_internal.is_citus_table(relation::oid))
    SELECT label, 'is an identity column, which Citus does not change',
           format('Stop the inserts, and on every node run "SET citus.enable_ddl_propagation = off; '
                  'ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY". Then convert it by name.', relation, name)
    FROM changed WHERE identity <> ''
    UNION ALL
    SELECT c.label, p.problem,
           format('Run undistribute_table(%L, cascade_via_foreign_keys => true), convert, and '
                  'distribute the tables again.', c.relation)
    FROM changed c, LATERAL (SELECT CASE
        WHEN c.name = @extschema@.snowflake_convert_distribution_column(c.relation) THEN
            'is a distribution column, whose type and default Citus does not change'
        WHEN c.is_widened AND EXISTS (
            SELECT FROM @extschema@.snowflake_convert_sequences(c.relation::oid, c.number)) THEN
            'is a serial, which Citus does not widen'
        WHEN c.is_stripped THEN
            'is in a Citus table, where a column cannot be widened online, under a generated column '
            'or in partitions' END) p(problem)
    WHERE p.problem IS NOT NULL AND c.identity = ''
    UNION ALL
    SELECT label, format('is in a Citus table, and every node would use shard %s', shard),
           'Leave the shard out, and set snowflake.shard_id = auto.'
    FROM changed WHERE needs_default AND shard IS NOT NULL;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_citus_obstacles(@extschema@.snowflake_convert_column[],
        bigint)
    IS 'internal: what Citus would refuse';
