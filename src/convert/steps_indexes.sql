-- The steps that carry indexes and constraints over, where ALTER TABLE would not.

-- Partitions' indexes are made one by one and then attached, as pg_dump does it.
CREATE FUNCTION snowflake_internal.convert_index_steps(index regclass, relation regclass)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    is_on_view CONSTANT boolean := relkind = 'm' FROM pg_class WHERE oid = relation;
    phase CONSTANT convert_phase := CASE WHEN is_on_view THEN 'attach' ELSE 'indexes' END;
    alter_table CONSTANT text := format('ALTER TABLE ONLY %s ', relation);
    definition CONSTANT text := pg_get_indexdef(index);
    i record;
    k record;
    add_constraint text;
BEGIN
    SELECT quote_ident(relname) AS name, relkind, relispartition, indisexclusion, indisreplident, indisclustered,
           coalesce(' WHERE ' || pg_get_expr(indpred, indrelid), '') AS predicate
    INTO i FROM pg_index, pg_class WHERE (indexrelid, oid) = (index, index);
    SELECT oid, contype, condeferrable, condeferred INTO k FROM pg_constraint
    WHERE (conrelid, conindid) = (relation, index) AND contype IN ('p', 'u', 'x');
    add_constraint := format('%sADD CONSTRAINT %s ', alter_table, i.name);

    IF NOT (i.relispartition OR is_on_view) THEN
        RETURN NEXT convert_step('strip', 1, CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s', index)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %s', relation, i.name) END, relation);
    END IF;
    IF k.oid IS NOT NULL AND (i.relkind = 'I' OR i.indisexclusion) THEN
        RETURN NEXT convert_step(phase, 1, add_constraint || pg_get_constraintdef(k.oid), relation);
    ELSE
        -- The server leaves the tablespace out, which goes before the predicate.
        RETURN NEXT convert_step(phase, 0, concat(
            left(definition, length(definition) - length(i.predicate)), convert_tablespace(index), i.predicate), relation);
        RETURN NEXT convert_step(phase, 1,
            add_constraint || CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' END
            || concat(' USING INDEX ', i.name, CASE WHEN k.condeferrable THEN ' DEFERRABLE' END,
                      CASE WHEN k.condeferred THEN ' INITIALLY DEFERRED' END), relation);
    END IF;
    RETURN NEXT convert_step(phase, 2, (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, index)
                                        FROM pg_inherits WHERE inhrelid = index), relation);
    IF i.indisreplident THEN
        RETURN NEXT convert_step(phase, 3, alter_table || 'REPLICA IDENTITY USING INDEX ' || i.name, relation);
    END IF;
    IF i.indisclustered THEN
        RETURN NEXT convert_step(phase, 3, alter_table || 'CLUSTER ON ' || i.name, relation);
    END IF;
    RETURN NEXT convert_comment(format('INDEX %s', index), obj_description(index, 'pg_class'), relation);
    RETURN NEXT convert_comment(format('CONSTRAINT %s ON %s', i.name, relation),
                                obj_description(k.oid, 'pg_constraint'), relation);
END
$$;

-- ALTER TABLE loses these too. A parent's setting reaches its partitions, and so comes first.
CREATE FUNCTION snowflake_internal.convert_index_statistics_steps(index regclass, relation regclass)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT 'attach'::convert_phase, 4 + (SELECT count(*)::integer FROM pg_partition_ancestors(index)),
           format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index, attnum, attstattarget), ARRAY[relation]
    FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0;
END
$$;

-- The partitions' foreign keys are made first, with their own names, and their parent's adopts them.
CREATE FUNCTION snowflake_internal.convert_constraint_steps(id oid, depth integer)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    k record;
BEGIN
    SELECT conname, conrelid::regclass AS relation, confrelid, conparentid, coninhcount,
           array_remove(ARRAY[conrelid, confrelid], 0::oid)::regclass[] AS locks
    INTO k FROM pg_constraint WHERE oid = id;
    IF k.conparentid <> 0 AND depth = 0 THEN RETURN; END IF;
    RETURN NEXT convert_comment(format('CONSTRAINT %I ON %s', k.conname, k.relation),
                                obj_description(id, 'pg_constraint'), k.relation);
    IF depth = 0 THEN
        IF k.coninhcount > 0 THEN RETURN; END IF;
        RETURN NEXT convert_step('strip', 0, format('ALTER TABLE %s DROP CONSTRAINT %I', k.relation, k.conname),
                                 VARIADIC k.locks);
    END IF;
    RETURN NEXT convert_step('constraints', -depth, format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.relation,
                             k.conname, pg_get_constraintdef(id)), VARIADIC k.locks);
    RETURN QUERY SELECT s.* FROM pg_constraint c, convert_constraint_steps(c.oid, depth + 1) s
                 WHERE (c.conparentid, c.confrelid) = (id, k.confrelid);
END
$$;
