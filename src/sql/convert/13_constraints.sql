-- Online, the swap makes foreign keys and checks anew as NOT VALID, so that they hold throughout
-- and nothing is read under its locks. Until one is validated, its comment is this mark and a
-- list: its own name and comment, and then those of its parents. A partitioned table cannot have
-- a foreign key that is NOT VALID, so its own is added last, and adopts its partitions'.
CREATE FUNCTION @extschema@.snowflake_convert_mark() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 'snowflake_convert_online has yet to finish this: ';
COMMENT ON FUNCTION @extschema@.snowflake_convert_mark()
    IS 'internal: how the comment of a constraint that is to be validated starts';

CREATE FUNCTION @extschema@.snowflake_convert_foreign_key_steps(id oid, online boolean)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    WITH RECURSIVE family(member, target, lineage, depth) AS (
        SELECT oid, confrelid, '[]'::jsonb, 0 FROM pg_constraint WHERE oid = id AND conparentid = 0
        UNION ALL
        SELECT k.oid, k.confrelid,
               CASE WHEN p.convalidated THEN jsonb_build_array(jsonb_build_array(
                   p.conname, obj_description(p.oid, 'pg_constraint'))) || f.lineage ELSE '[]' END,
               f.depth + 1
        FROM family f, LATERAL (SELECT oid, conname, convalidated FROM pg_constraint
                                WHERE oid = f.member OFFSET 0) p,
             LATERAL (SELECT oid, confrelid FROM pg_constraint
                      WHERE (conparentid, confrelid) = (f.member, f.target) OFFSET 0) k)
    SELECT s.phase, s.place, k.label, s.statement, ARRAY[k.owner, f.target::regclass]
    FROM family f, LATERAL (
        SELECT conname, conrelid::regclass AS owner, obj_description(oid, 'pg_constraint') AS note,
               format('CONSTRAINT %I ON %s', conname, conrelid::regclass) AS label,
               online AND convalidated AND (SELECT relkind = 'r' FROM pg_class WHERE oid = conrelid)
                   AS is_marked,
               online AND convalidated AND EXISTS (
                   SELECT FROM pg_partition_tree(conrelid) WHERE isleaf AND level > 0) AS is_put_off
        FROM pg_constraint WHERE oid = f.member OFFSET 0) k,
    LATERAL (VALUES
        ('strip', 0, CASE f.depth WHEN 0 THEN
            format('ALTER TABLE %s DROP CONSTRAINT %I', k.owner, k.conname) END),
        ('constraints', -f.depth,
         format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', k.owner, k.conname,
                pg_get_constraintdef(f.member), CASE WHEN k.is_marked THEN ' NOT VALID' END)),
        ('comments', 0, @extschema@.snowflake_convert_comment(k.label, CASE
            WHEN k.is_marked THEN @extschema@.snowflake_convert_mark()
                || (jsonb_build_array(jsonb_build_array(k.conname, k.note)) || f.lineage)::text
            ELSE k.note END))) s(phase, place, statement)
    WHERE s.phase = 'strip' OR NOT k.is_put_off;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_foreign_key_steps(oid, boolean)
    IS 'internal: the steps that carry a foreign key over';

-- The checks on a shadow column go with the swap.
CREATE FUNCTION @extschema@.snowflake_convert_check_steps(id oid, online boolean)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    SELECT s.phase, 0, k.label, s.statement, ARRAY[k.owner]
    FROM (SELECT conname, conrelid::regclass AS owner, coninhcount = 0 AS is_own,
                 obj_description(oid, 'pg_constraint') AS note,
                 format('CONSTRAINT %I ON %s', conname, conrelid::regclass) AS label,
                 online AND convalidated AND coninhcount = 0 AS is_marked
          FROM pg_constraint WHERE oid = id AND NOT starts_with(conname, 'snowflake_new_')) k,
    LATERAL (VALUES
        ('strip', format('ALTER TABLE %s DROP CONSTRAINT %I', k.owner, k.conname)),
        ('constraints', format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', k.owner, k.conname,
                               pg_get_constraintdef(id), CASE WHEN k.is_marked THEN ' NOT VALID' END)),
        ('comments', @extschema@.snowflake_convert_comment(k.label, CASE
            WHEN k.is_marked THEN @extschema@.snowflake_convert_mark()
                || jsonb_build_array(jsonb_build_array(k.conname, k.note))::text
            ELSE k.note END))) s(phase, statement)
    WHERE k.is_own OR s.phase = 'comments';
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_check_steps(oid, boolean)
    IS 'internal: the steps that carry a check constraint over';

-- Turn 1 validates, and turn 2 takes the marks away. A mark is data that any table's owner can
-- write, so it gives only names and comments, which are quoted, and never a statement.
CREATE FUNCTION @extschema@.snowflake_convert_leftovers(tables regclass[])
    RETURNS TABLE (turn integer, locks regclass[], statements text[], is_exclusive boolean)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH marked AS MATERIALIZED (
        SELECT k.oid AS id, k.conrelid::regclass AS owner, k.confrelid::regclass AS target,
               k.conname, k.convalidated,
               substr(d.description, length(@extschema@.snowflake_convert_mark()) + 1)::jsonb AS lineage
        FROM pg_description d JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classoid, d.objoid)
        WHERE starts_with(d.description, @extschema@.snowflake_convert_mark())
          AND (k.conrelid IN (SELECT unnest(tables)) OR k.confrelid IN (SELECT unnest(tables)))
    ), levels AS (
        SELECT m.id, m.target, l.height, a.relation, last_value(a.relation) OVER w AS top,
               last_value(l.entry->>0) OVER w AS top_name,
               CASE l.height WHEN 1 THEN m.conname ELSE l.entry->>0 END AS name, l.entry->>1 AS note
        FROM marked m, jsonb_array_elements(m.lineage) WITH ORDINALITY l(entry, height), LATERAL (
            SELECT m.owner WHERE l.height = 1
            UNION ALL
            SELECT p.relid FROM pg_partition_ancestors(m.owner) WITH ORDINALITY p(relid, height)
            WHERE p.height = l.height AND l.height > 1) a(relation)
        WINDOW w AS (PARTITION BY m.id ORDER BY l.height
                     ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
    ), members AS (
        SELECT top, top_name, relation, name, min(note) AS note, min(id) AS model,
               min(target::oid)::regclass AS target, max(height) AS height
        FROM levels GROUP BY top, top_name, relation, name
    ), tasks(turn, locks, statements, is_exclusive) AS (
        SELECT 1, ARRAY[owner], ARRAY[format('ALTER TABLE %s VALIDATE CONSTRAINT %I', owner, conname)],
               false
        FROM marked WHERE NOT convalidated
        UNION ALL
        SELECT 2, CASE WHEN max(m.height) > 1 THEN ARRAY[m.top, min(m.target::oid)::regclass]
                       ELSE ARRAY[m.top] END,
               array_agg(s.statement ORDER BY m.height, s.place), max(m.height) > 1
        FROM members m, LATERAL (
            SELECT 0, format('ALTER TABLE %s ADD CONSTRAINT %I %s', m.relation, m.name,
                             regexp_replace(pg_get_constraintdef(m.model), ' NOT VALID$', ''))
            WHERE m.height > 1
            UNION ALL
            SELECT 1, format('COMMENT ON CONSTRAINT %I ON %s IS %L', m.name, m.relation, m.note))
            s(place, statement)
        GROUP BY m.top, m.top_name)
    SELECT turn, locks, statements, is_exclusive FROM tasks ORDER BY turn, statements;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_leftovers(regclass[])
    IS 'internal: what is left to do on some tables after a swap';
