-- Whether writing a table's rows again runs a function that finds names by the search path.
CREATE FUNCTION @extschema@.snowflake_convert_needs_path(relation regclass) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    WITH RECURSIVE family(member) AS (
        SELECT relation::oid
        UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.member)
    SELECT EXISTS (
        SELECT FROM family f, LATERAL (
            SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = f.member
            UNION ALL
            SELECT tableoid, oid FROM pg_constraint WHERE conrelid = f.member
            UNION ALL
            SELECT e.tableoid, e.oid
            FROM pg_attrdef e JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.adrelid, e.adnum)
            WHERE e.adrelid = f.member AND a.attgenerated <> ''
            UNION ALL
            SELECT 'pg_class'::regclass, f.member OFFSET 0) o(catalog, id),
        LATERAL (SELECT FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
                 WHERE (d.classid, d.objid) = (o.catalog, o.id) AND p.probin IS NULL
                   AND coalesce(p.proconfig::text, '') NOT LIKE '%search_path=%' OFFSET 0) p);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_needs_path(regclass)
    IS 'internal: whether a table''s indexes or constraints need the caller''s search_path';

CREATE FUNCTION @extschema@.snowflake_convert_carrying_steps(
        columns @extschema@.snowflake_convert_column[], online boolean, path text)
    RETURNS SETOF @extschema@.snowflake_convert_step
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE ROWS 100
BEGIN ATOMIC
    WITH shadows(names) AS (
        SELECT jsonb_object_agg(t.id, t.names)
        FROM (SELECT c.relation::oid, array_agg(c.name ORDER BY c.name)::text FROM unnest(columns) c
              WHERE online AND c.is_widened GROUP BY 1) t(id, names)
    ), carried AS MATERIALIZED (
        SELECT o.*, ((SELECT names FROM shadows) ->> o.relation::oid::text)::name[] AS shadowed
        FROM @extschema@.snowflake_convert_objects(columns) o WHERE o.fate = 'carried')
    SELECT s.* FROM carried o, LATERAL (
        SELECT * FROM @extschema@.snowflake_convert_view_steps(o.relation, o.depth) WHERE o.kind = 'view'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_trigger_steps(o.id) WHERE o.kind = 'trigger'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_rule_steps(o.id) WHERE o.kind = 'rule'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_policy_steps(o.id) WHERE o.kind = 'policy'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_publication_steps(o.id) WHERE o.kind = 'publication'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_statistics_steps(o.id) WHERE o.kind = 'statistics'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_index_steps(o.id, o.shadowed, path)
        WHERE o.kind = 'index'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_check_steps(o.id, online) WHERE o.kind = 'check'
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_foreign_key_steps(o.id, online)
        WHERE o.kind = 'foreign key'
        OFFSET 0) s
    UNION ALL
    -- Extended statistics were not there to be filled when the shadows were analyzed.
    SELECT DISTINCT 'analyze', 0, relation::text, format('ANALYZE %s', relation), ARRAY[relation]
    FROM carried WHERE kind = 'statistics' AND shadowed IS NOT NULL
    UNION ALL
    -- The shadow of an index that is no more.
    SELECT DISTINCT 'strip', 1, i.index::text, format('DROP INDEX %s', i.index), ARRAY[c.relation]
    FROM unnest(columns) c, LATERAL (
        SELECT x.oid::regclass, x.relname FROM pg_attribute a
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid, d.classid)
             = ('pg_class'::regclass, a.attrelid, a.attnum, 'pg_class'::regclass)
        JOIN pg_class x ON x.oid = d.objid AND x.relkind = 'i'
        WHERE (a.attrelid, a.attname) = (c.relation, @extschema@.snowflake_convert_shadow(c.name))
        OFFSET 0) i(index, name)
    WHERE online AND c.is_widened AND i.name NOT IN (
        SELECT @extschema@.snowflake_convert_shadow_index(id, shadowed) FROM carried
        WHERE kind = 'index' AND shadowed IS NOT NULL);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_carrying_steps(
        @extschema@.snowflake_convert_column[], boolean, text)
    IS 'internal: the steps that carry over what depends on the columns';

-- The plan that every way of converting reads. Online, the phases from `detach` to `comments`, and
-- `clear`, are the swap. `clear` is last because snowflake_advance cannot be rolled back.
--
-- Definitions are printed and parsed again with only pg_catalog on the search path. A statement
-- gets the caller's path if it runs the user's functions, as plain DDL would, and a
-- concurrent index build always has it.
CREATE FUNCTION @extschema@.snowflake_convert_plan(columns @extschema@.snowflake_convert_column[],
        new_default text, online boolean, callers_path text)
    RETURNS TABLE (phase text, object text, statement text, locks regclass[], path text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 100
    SET search_path = pg_catalog, pg_temp SET jit = off SET extra_float_digits = 3
    SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET standard_conforming_strings = on
BEGIN ATOMIC
    WITH steps AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_carrying_steps(columns, online, callers_path)
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_shadow_steps(columns) WHERE online
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_rewriting_steps(columns) WHERE NOT online
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_restoring_steps(columns)
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_key_steps(columns, new_default)
        UNION ALL
        SELECT 'clear', 0, label, statement, '{}' FROM @extschema@.snowflake_convert_clearances(columns))
    SELECT s.phase, s.object, s.statement, s.locks,
           CASE WHEN s.phase IN ('refresh', 'analyze')
           OR (s.phase IN ('rewrite', 'columns', 'indexes', 'constraints')
               OR s.statement ~ '^CREATE (UNIQUE )?INDEX')
              AND s.locks && (SELECT array_agg(r)
                              FROM (SELECT DISTINCT unnest(locks) FROM steps OFFSET 0) l(r)
                              WHERE @extschema@.snowflake_convert_needs_path(r))
           THEN callers_path END
    FROM steps s WHERE s.statement IS NOT NULL
    ORDER BY array_position(
                 ARRAY['shadow', 'fill', 'verify', 'index', 'sample', 'detach', 'drop views', 'strip',
                       'rewrite', 'swap', 'columns', 'default', 'indexes', 'constraints', 'views',
                       'grants', 'refresh', 'attach', 'comments', 'analyze', 'clear'], s.phase),
             s.place, s.statement COLLATE "C";
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_plan(@extschema@.snowflake_convert_column[], text,
        boolean, text)
    IS 'internal: the steps of a conversion, in order';
