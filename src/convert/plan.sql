-- The statements of a conversion, in order.
--
-- Definitions are printed and parsed again with none of the user's schemas on the search path. A
-- statement gets the caller's path only if it runs the user's functions, as plain DDL would.

-- Whether writing a table's rows again runs a function that finds names by the search path.
CREATE FUNCTION snowflake_internal.convert_needs_path(relation regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM convert_family(relation) member, LATERAL (
            SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = member
            UNION ALL
            SELECT tableoid, oid FROM pg_constraint WHERE conrelid = member
            UNION ALL
            SELECT e.tableoid, e.oid FROM pg_attrdef e JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
            WHERE adrelid = member AND attgenerated <> ''
            UNION ALL
            SELECT 'pg_class'::regclass, member) o(catalog, id)
        JOIN pg_depend d ON (d.classid, d.objid) = (o.catalog, o.id)
        JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
        WHERE p.probin IS NULL AND NOT EXISTS (SELECT FROM unnest(p.proconfig) s WHERE s ^@ 'search_path='));
END
$$;

CREATE FUNCTION snowflake_internal.convert_steps(request snowflake_internal.convert_request, generator name)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
    SET extra_float_digits = 3 SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET standard_conforming_strings = on
AS $$
DECLARE
    new_default CONSTANT text := format('%s.%I(%s)', extnamespace::regnamespace, generator,
                                        '(' || request.shard || ')::bigint')
                                 FROM pg_extension WHERE extname = 'snowflake';
    changed CONSTANT text := min(relation::text) FROM unnest(request.columns) WHERE is_widened;
    o convert_object;
BEGIN
    RETURN QUERY SELECT * FROM convert_content_steps(request);
    RETURN QUERY SELECT * FROM convert_rewriting_steps(request.columns);
    RETURN QUERY SELECT s.* FROM unnest(request.columns) c, convert_regenerating_steps(c) s WHERE c.is_regenerated;
    RETURN QUERY SELECT s.* FROM unnest(request.columns) c, convert_key_steps(c, new_default) s WHERE c.is_key;
    FOREACH o IN ARRAY request.objects LOOP
        IF o.kind = 'index' THEN
            RETURN QUERY SELECT * FROM convert_index_statistics_steps(o.id, o.relation);
        END IF;
        CONTINUE WHEN o.fate <> 'carried';
        CASE o.kind
        WHEN 'view' THEN RETURN QUERY SELECT * FROM convert_view_steps(o.relation, o.depth);
        WHEN 'index' THEN RETURN QUERY SELECT * FROM convert_index_steps(o.id, o.relation);
        WHEN 'check', 'foreign key' THEN RETURN QUERY SELECT * FROM convert_constraint_steps(o.id, 0);
        ELSE RETURN QUERY SELECT * FROM convert_attachment_steps(o.kind, o.id, o.relation);
        END CASE;
    END LOOP;
    -- A connection that has run such a function keeps the types that it saw in NEW, records and %TYPE.
    IF changed IS NOT NULL AND EXISTS (
            SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
            WHERE lanname = 'plpgsql' AND pronamespace <> 'snowflake_internal'::regnamespace
              AND NOT proname ^@ 'snowflake_') THEN
        RETURN NEXT convert_step('renew', 0,
            format('SELECT snowflake_internal.convert_renew_functions(%L::pg_catalog.regclass)', changed));
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.convert_plan(request snowflake_internal.convert_request,
        generator name DEFAULT 'snowflake_id')
    RETURNS TABLE (phase text, object text, statement text, locks regclass[], path text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
    SELECT s.phase::text, s.locks[1]::text, s.statement, s.locks,
           CASE WHEN s.phase IN ('refresh', 'analyze')
                  OR (s.phase IN ('rewrite', 'columns', 'indexes', 'constraints')
                      OR s.statement ^@ ANY ('{CREATE INDEX,CREATE UNIQUE INDEX}'))
                     AND EXISTS (SELECT FROM unnest(s.locks) l WHERE convert_needs_path(l))
                THEN request.path END
    FROM convert_steps(request, generator) s WHERE s.statement IS NOT NULL
    ORDER BY array_position(convert_phases(), s.phase::text), s.place, s.statement COLLATE "C"
$$;

CREATE FUNCTION snowflake_internal.convert_locks(request snowflake_internal.convert_request)
    RETURNS regclass[] LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(locks) FROM convert_steps(request, 'snowflake_id') WHERE statement IS NOT NULL)
$$;

-- The tables whose rows the plan reads, with the columns that it widens in each. One that has none is
-- read only to validate a foreign key.
CREATE FUNCTION snowflake_internal.convert_tables(request snowflake_internal.convert_request)
    RETURNS TABLE (relation regclass, widened smallint[]) LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT t.relation, array_remove(array_agg(t.number ORDER BY t.number), NULL)
    FROM (SELECT relation, number FROM unnest(request.columns) WHERE is_widened
          UNION ALL
          SELECT relation, NULL FROM unnest(request.objects) WHERE kind = 'foreign key') t
    WHERE (SELECT relkind = 'r' FROM pg_class WHERE oid = t.relation)
    GROUP BY t.relation ORDER BY t.relation
$$;
