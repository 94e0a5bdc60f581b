CREATE FUNCTION @extschema@.snowflake_convert_depending_on(used_catalog regclass, used oid)
    RETURNS TABLE (catalog oid, id oid, part integer, used_part integer, kind "char")
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    SELECT d.classid, d.objid, d.objsubid, d.refobjsubid, d.deptype FROM pg_depend d
    WHERE (d.refclassid, d.refobjid) = (used_catalog, used) OFFSET 0;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_depending_on(regclass, oid)
    IS 'internal: the objects that depend on one';

-- The row type, and the arrays, domains and composite types that contain it.
CREATE FUNCTION @extschema@.snowflake_convert_row_types(relation oid) RETURNS SETOF oid
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    WITH RECURSIVE types(id) AS (
        SELECT reltype FROM pg_class WHERE oid = relation
        UNION
        SELECT CASE d.part WHEN 0 THEN d.id ELSE (SELECT reltype FROM pg_class WHERE oid = d.id) END
        FROM types t, @extschema@.snowflake_convert_depending_on('pg_type'::regclass, t.id) d
        WHERE d.catalog = 'pg_type'::regclass OR d.catalog = 'pg_class'::regclass AND d.part > 0)
    SELECT id FROM types WHERE id <> 0;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_row_types(oid)
    IS 'internal: the types whose values hold a relation''s rows';

-- All that depends on a column that changes, on its table's row type, or on a view that has to be
-- made anew for those. `how` says which: column, stripped (such a column), row or view. A view is
-- listed as a pg_class, with a depth greater than that of every view that it reads.
CREATE FUNCTION @extschema@.snowflake_convert_dependents(
        columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (catalog regclass, id oid, part integer, how text, used regclass,
        used_part integer, depth integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100 SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE changed AS (
        SELECT * FROM unnest(columns) c WHERE c.is_widened OR c.is_replaced
    ), found(catalog, id, part, how, used, used_part, depth) AS (
        SELECT d.catalog, d.id, d.part, CASE WHEN c.is_stripped THEN 'stripped' ELSE 'column' END,
               c.relation::oid, d.used_part, 1
        FROM changed c,
             @extschema@.snowflake_convert_depending_on('pg_class'::regclass, c.relation::oid) d
        WHERE d.used_part = c.number AND d.kind <> 'i'
        UNION
        SELECT d.catalog, d.id, d.part, 'row', c.id, 0, 1
        FROM (SELECT DISTINCT relation::oid FROM changed) c(id),
             @extschema@.snowflake_convert_row_types(c.id) t,
             @extschema@.snowflake_convert_depending_on('pg_type'::regclass, t) d
        -- Naming the type in a signature is harmless, and so is a column that stores nothing.
        WHERE d.kind <> 'i' AND CASE d.catalog
            WHEN 'pg_proc'::regclass THEN (SELECT prosqlbody::text ~ ('type(id)? ' || t::text || ' ')
                                           FROM pg_proc WHERE oid = d.id)
            WHEN 'pg_class'::regclass THEN (SELECT relkind NOT IN ('v', 'c', 'f')
                                            FROM pg_class WHERE oid = d.id)
            ELSE d.catalog NOT IN ('pg_type'::regclass, 'pg_cast'::regclass,
                                   'pg_operator'::regclass) END
        UNION
        SELECT d.catalog, d.id, d.part, 'view', v.id, 0, f.depth + 1
        FROM found f, LATERAL (
            SELECT r.ev_class, t.oid, t.typarray
            FROM pg_rewrite r JOIN pg_class c ON c.oid = r.ev_class JOIN pg_type t ON t.oid = c.reltype
            WHERE r.oid = f.id AND r.ev_type = '1' OFFSET 0) v(id, row_type, array_type),
        LATERAL (VALUES ('pg_class'::regclass, v.id), ('pg_type'::regclass, v.row_type),
                        ('pg_type'::regclass, v.array_type)) s(catalog, id),
        @extschema@.snowflake_convert_depending_on(s.catalog, s.id) d
        -- The limit ends a cycle, which CREATE OR REPLACE VIEW can make.
        WHERE f.catalog = 'pg_rewrite'::regclass AND f.depth < 1000 AND d.kind <> 'i'
          AND (d.catalog, d.id) <> (f.catalog, f.id))
    SELECT CASE WHEN v.id IS NULL THEN f.catalog ELSE 'pg_class'::regclass END,
           coalesce(v.id, f.id), f.part, f.how, f.used, f.used_part, max(f.depth)
    FROM found f LEFT JOIN LATERAL (
        SELECT ev_class FROM pg_rewrite
        WHERE (tableoid, oid, ev_type) = (f.catalog, f.id, '1') OFFSET 0) v(id) ON true
    GROUP BY 1, 2, 3, 4, 5, 6;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_dependents(@extschema@.snowflake_convert_column[])
    IS 'internal: the objects that depend on what a conversion changes';

-- Each of them once, with what the plan does about it:
--   carried   it is dropped, and made anew
--   kept      ALTER TABLE sees to it, or it belongs to a column or view and goes with that
--   stuck     an obstacle
-- A key's constraint is listed by its index. Dropping that takes the foreign keys that use it.
CREATE FUNCTION @extschema@.snowflake_convert_objects(
        columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (kind text, id oid, relation regclass, fate text, depth integer, label text,
        used text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH sorted AS (
        SELECT d.catalog, d.part, d.how, d.depth, coalesce(o.kind, 'other') AS kind,
               coalesce(o.id, d.id) AS id, o.relation,
               pg_describe_object(d.catalog, d.id, d.part) AS label,
               pg_describe_object('pg_class'::regclass, d.used, d.used_part) AS used,
               o.relation = d.used AS is_own
        FROM @extschema@.snowflake_convert_dependents(columns) d LEFT JOIN LATERAL (
            SELECT CASE WHEN c.relkind IN ('v', 'm') THEN 'view'
                        WHEN c.relkind IN ('i', 'I') THEN 'index'
                        WHEN c.relkind = 'S' THEN 'sequence' ELSE 'column' END,
                   c.oid, coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = c.oid), c.oid)
            FROM pg_class c WHERE d.catalog = 'pg_class'::regclass AND c.oid = d.id
            UNION ALL
            SELECT CASE k.contype WHEN 'f' THEN 'foreign key' WHEN 'c' THEN 'check'
                                  WHEN 'n' THEN 'column' WHEN 't' THEN 'column' ELSE 'index' END,
                   CASE WHEN k.contype IN ('p', 'u', 'x') THEN k.conindid ELSE k.oid END, k.conrelid
            FROM pg_constraint k WHERE d.catalog = 'pg_constraint'::regclass AND k.oid = d.id
            UNION ALL
            SELECT 'column', oid, adrelid FROM pg_attrdef
            WHERE d.catalog = 'pg_attrdef'::regclass AND oid = d.id
            UNION ALL
            SELECT 'statistics', oid, stxrelid FROM pg_statistic_ext
            WHERE d.catalog = 'pg_statistic_ext'::regclass AND oid = d.id
            UNION ALL
            SELECT 'policy', oid, polrelid FROM pg_policy
            WHERE d.catalog = 'pg_policy'::regclass AND oid = d.id
            UNION ALL
            SELECT 'trigger', oid, tgrelid FROM pg_trigger
            WHERE d.catalog = 'pg_trigger'::regclass AND oid = d.id
            UNION ALL
            SELECT 'rule', oid, ev_class FROM pg_rewrite
            WHERE d.catalog = 'pg_rewrite'::regclass AND oid = d.id
            UNION ALL
            SELECT 'publication', oid, prrelid FROM pg_publication_rel
            WHERE d.catalog = 'pg_publication_rel'::regclass AND oid = d.id
            OFFSET 0) o(kind, id, relation) ON true
    ), judged AS (
        SELECT s.*, CASE
            WHEN kind IN ('view', 'policy', 'trigger', 'rule') THEN 'carried'
            WHEN kind = 'sequence' THEN 'kept'
            WHEN kind = 'other' OR how = 'row' OR how = 'view' AND NOT is_own THEN 'stuck'
            WHEN kind = 'column' THEN CASE WHEN is_own THEN 'kept' ELSE 'stuck' END
            WHEN kind IN ('statistics', 'publication') OR how <> 'column' THEN 'carried'
            ELSE 'kept' END AS fate
        FROM sorted s
    ), listed(kind, id, relation, fate, depth, label, used) AS (
        SELECT kind, id, relation, fate, depth, label, used FROM judged
        UNION ALL
        SELECT 'foreign key', k.oid, k.conrelid, 'carried', 1,
               pg_describe_object('pg_constraint'::regclass, k.oid, 0), j.used
        FROM judged j, @extschema@.snowflake_convert_depending_on('pg_class'::regclass, j.id) d,
             LATERAL (SELECT oid, conrelid FROM pg_constraint
                      WHERE (tableoid, oid, contype) = (d.catalog, d.id, 'f') OFFSET 0) k
        WHERE (j.kind, j.fate) = ('index', 'carried'))
    SELECT kind, id, relation,
           CASE WHEN bool_or(fate = 'stuck') THEN 'stuck' ELSE min(fate) END, max(depth),
           min(label), coalesce(min(used) FILTER (WHERE fate = 'stuck'), min(used))
    FROM listed GROUP BY kind, id, relation;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_objects(@extschema@.snowflake_convert_column[])
    IS 'internal: the objects that a conversion touches, and what becomes of each';
