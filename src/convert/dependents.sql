-- What depends on the columns that change, and what becomes of it.

-- The row type, and the arrays, domains and composite types that contain it.
CREATE FUNCTION snowflake_internal.convert_row_types(relation oid) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH RECURSIVE types(id) AS (
        SELECT reltype FROM pg_class WHERE oid = relation
        UNION
        SELECT CASE d.part WHEN 0 THEN d.id ELSE (SELECT reltype FROM pg_class WHERE oid = d.id) END
        FROM types t, depending_on('pg_type', t.id) d
        WHERE d.catalog = 'pg_type'::regclass OR d.catalog = 'pg_class'::regclass AND d.part > 0)
    SELECT id FROM types WHERE id <> 0
$$;

-- If the rule is a view's query: the view, and its row type and that type's array.
CREATE FUNCTION snowflake_internal.convert_view_parts(rule oid)
    RETURNS TABLE (view oid, catalog regclass, id oid) LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 3
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT c.oid, p.*
    FROM pg_rewrite r JOIN pg_class c ON c.oid = r.ev_class JOIN pg_type t ON t.oid = c.reltype,
         LATERAL (VALUES (c.tableoid::regclass, c.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray)) p
    WHERE r.oid = rule AND r.ev_type = '1'
$$;

-- `how` says on what each depends: a column, a stripped column, its table's row, or a view that is made
-- anew. A view's depth is greater than that of every view that it reads.
CREATE FUNCTION snowflake_internal.convert_dependents(columns snowflake_internal.convert_column[])
    RETURNS TABLE (catalog oid, id oid, part integer, how text, used oid, used_part integer, depth integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH RECURSIVE changed AS (
        SELECT relation::oid, number, is_stripped FROM unnest(columns) WHERE is_widened OR is_regenerated
    ), found(catalog, id, part, how, used, used_part, depth) AS (
        SELECT d.catalog, d.id, d.part, CASE WHEN c.is_stripped THEN 'stripped' ELSE 'column' END,
               c.relation, d.used_part, 1
        FROM changed c, depending_on('pg_class', c.relation) d
        WHERE d.used_part = c.number AND d.kind <> 'i'
        UNION
        SELECT d.catalog, d.id, d.part, 'row', c.relation, 0, 1
        FROM (SELECT DISTINCT relation FROM changed) c, convert_row_types(c.relation) t,
             depending_on('pg_type', t) d
        -- A function with a body in quotes takes no harm, nor does a column that stores nothing.
        WHERE d.kind <> 'i' AND CASE d.catalog
            WHEN 'pg_proc'::regclass THEN (SELECT prosqlbody IS NOT NULL FROM pg_proc WHERE oid = d.id)
            WHEN 'pg_class'::regclass THEN (SELECT relkind NOT IN ('v', 'c', 'f') FROM pg_class WHERE oid = d.id)
            ELSE d.catalog NOT IN ('pg_type'::regclass, 'pg_cast'::regclass, 'pg_operator'::regclass) END
        UNION
        SELECT d.catalog, d.id, d.part, 'view', v.view, 0, f.depth + 1
        FROM found f, convert_view_parts(f.id) v, depending_on(v.catalog, v.id) d
        -- The limit ends a cycle, which CREATE OR REPLACE VIEW can make.
        WHERE f.catalog = 'pg_rewrite'::regclass AND f.depth < 1000 AND d.kind <> 'i'
          AND (d.catalog, d.id) <> (f.catalog, f.id))
    SELECT catalog, id, part, how, used, used_part, max(depth) FROM found GROUP BY 1, 2, 3, 4, 5, 6
$$;

-- A view stands for its query, and an index for its constraint. What a column has is a 'column'.
CREATE FUNCTION snowflake_internal.convert_classify(catalog regclass, object oid, part integer,
        OUT kind text, OUT id oid, OUT relation regclass, OUT label text)
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    CASE catalog
    WHEN 'pg_class'::regclass THEN
        SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' WHEN relkind IN ('i', 'I') THEN 'index'
                    WHEN relkind = 'S' THEN 'sequence' ELSE 'column' END,
               coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = object), object)
        INTO kind, relation FROM pg_class WHERE oid = object;
    WHEN 'pg_constraint'::regclass THEN
        SELECT CASE WHEN contype IN ('p', 'u', 'x') THEN 'index' WHEN contype = 'f' THEN 'foreign key'
                    WHEN contype = 'c' THEN 'check' ELSE 'column' END,
               CASE WHEN contype IN ('p', 'u', 'x') THEN conindid END, conrelid
        INTO kind, id, relation FROM pg_constraint WHERE oid = object;
    WHEN 'pg_rewrite'::regclass THEN
        SELECT CASE ev_type WHEN '1' THEN 'view' ELSE 'rule' END, CASE ev_type WHEN '1' THEN ev_class END, ev_class
        INTO kind, id, relation FROM pg_rewrite WHERE oid = object;
    WHEN 'pg_attrdef'::regclass THEN
        SELECT 'column', adrelid INTO kind, relation FROM pg_attrdef WHERE oid = object;
    WHEN 'pg_statistic_ext'::regclass THEN
        SELECT 'statistics', stxrelid INTO kind, relation FROM pg_statistic_ext WHERE oid = object;
    WHEN 'pg_policy'::regclass THEN
        SELECT 'policy', polrelid INTO kind, relation FROM pg_policy WHERE oid = object;
    WHEN 'pg_trigger'::regclass THEN
        SELECT 'trigger', tgrelid INTO kind, relation FROM pg_trigger WHERE oid = object;
    WHEN 'pg_publication_rel'::regclass THEN
        SELECT 'publication', prrelid INTO kind, relation FROM pg_publication_rel WHERE oid = object;
    ELSE
        kind := 'other';
    END CASE;
    id := coalesce(id, object);
    label := CASE kind WHEN 'view' THEN pg_describe_object('pg_class'::regclass, id, 0)
                       ELSE pg_describe_object(catalog, object, part) END;
END
$$;

CREATE FUNCTION snowflake_internal.convert_objects(columns snowflake_internal.convert_column[])
    RETURNS SETOF snowflake_internal.convert_object LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH judged AS (
        SELECT o.kind, o.id, o.relation, CASE
                   WHEN o.kind IN ('view', 'policy', 'trigger', 'rule') THEN 'carried'
                   WHEN o.kind = 'sequence' THEN 'kept'
                   WHEN o.kind = 'other' OR d.how = 'row' THEN 'stuck'
                   WHEN o.relation <> d.used AND (d.how = 'view' OR o.kind = 'column') THEN 'stuck'
                   WHEN o.kind = 'column' THEN 'kept'
                   WHEN o.kind IN ('statistics', 'publication') OR d.how <> 'column' THEN 'carried'
                   ELSE 'kept' END AS fate,
               d.depth, o.label, d.used, d.used_part
        FROM convert_dependents(columns) d, convert_classify(d.catalog, d.id, d.part) o
    ), listed AS (
        TABLE judged
        UNION ALL
        -- An index cannot be dropped under the foreign keys that use it.
        SELECT o.kind, o.id, o.relation, 'carried', 1, o.label, j.used, j.used_part
        FROM judged j, depending_on('pg_class', j.id) d, convert_classify(d.catalog, d.id, 0) o
        WHERE (j.kind, j.fate, o.kind) = ('index', 'carried', 'foreign key'))
    SELECT kind, id, relation, CASE WHEN bool_or(fate = 'stuck') THEN 'stuck' ELSE min(fate) END, max(depth),
           min(label), min(pg_describe_object('pg_class'::regclass, used, used_part)) FILTER (WHERE fate = 'stuck')
    FROM listed GROUP BY kind, id, relation
$$;
