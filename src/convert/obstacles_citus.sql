-- What Citus would refuse.

-- Citus alters no such sequence, even once its table is undistributed.
CREATE FUNCTION snowflake_internal.convert_is_distributed(sequence regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_object') IS NULL THEN RETURN false; END IF;
    RETURN EXISTS (SELECT FROM pg_dist_object WHERE (classid, objid) = ('pg_class'::regclass, sequence));
END
$$;

CREATE FUNCTION snowflake_internal.convert_citus_obstacles(c snowflake_internal.convert_column, shard bigint)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    undistribute CONSTANT text := format('Run undistribute_table(%L, cascade_via_foreign_keys => true), convert, '
                                         'and distribute the tables again.', c.relation);
BEGIN
    IF c.identity <> '' THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is an identity column, which Citus does not change',
            format('Stop the inserts, and on every node run "SET citus.enable_ddl_propagation = off; '
                   'ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY". Then convert it by name.', c.relation, c.name));
    ELSIF c.name = (SELECT column_to_column_name(logicalrelid, partkey) FROM pg_dist_partition
                    WHERE logicalrelid = c.relation) THEN
        RETURN NEXT convert_problem('0A000', c.label,
            'is a distribution column, whose type and default Citus does not change', undistribute);
    ELSIF c.is_widened AND EXISTS (SELECT FROM convert_owned_sequences(c.relation, c.number)) THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is a serial, which Citus does not widen', undistribute);
    ELSIF c.is_stripped THEN
        RETURN NEXT convert_problem('0A000', c.label,
            'is in a Citus table, where a column cannot be widened under a generated column or in partitions', undistribute);
    END IF;
    IF c.needs_default AND shard IS NOT NULL THEN
        RETURN NEXT convert_problem('0A000', c.label, format('is in a Citus table, and every node would use shard %s', shard),
                                    'Leave the shard out, and set snowflake.shard_id = auto.');
    END IF;
END
$$;
