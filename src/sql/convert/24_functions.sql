-- The server does not know what a function with a body in quotes uses, so this reads the text.

CREATE FUNCTION @extschema@.snowflake_convert_functions()
    RETURNS TABLE (id oid, label text, body text, words text[])
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 100
BEGIN ATOMIC
    SELECT f.oid, pg_describe_object('pg_proc'::regclass, f.oid, 0), f.body,
           ARRAY(SELECT DISTINCT w FROM regexp_split_to_table(f.body, '\W+') w)
    FROM (SELECT p.oid, lower(replace(coalesce(pg_get_function_sqlbody(p.oid), p.prosrc), '"', ''))
          FROM pg_proc p
          WHERE p.pronamespace <> 'pg_catalog'::regnamespace
            AND @extschema@.snowflake_convert_is_users('pg_proc'::regclass, p.oid, p.pronamespace)
          OFFSET 0) f(oid, body);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_functions()
    IS 'internal: the user''s functions, with their bodies in lower case';

-- An integer argument or variable holds a key if it is named like a reference, or if the body
-- compares it with a widened column of a table that it names. So does a result that comes from
-- RETURNING such a column, and an argument for which another function passes one.
CREATE FUNCTION @extschema@.snowflake_convert_narrow_functions(
        columns @extschema@.snowflake_convert_column[], aliases jsonb)
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH holders(labels) AS (
        SELECT jsonb_object_agg(
            lower((SELECT relname FROM pg_class WHERE oid = c.relation) || '.' || c.name),
            @extschema@.snowflake_convert_label(c.relation, c.name))
        FROM unnest(columns) c
    ), functions AS MATERIALIZED (
        SELECT f.*, (SELECT lower(proname) FROM pg_proc WHERE oid = f.id) AS proname
        FROM @extschema@.snowflake_convert_functions() f
    ), triggers AS (
        SELECT tgfoid AS id, array_agg(DISTINCT lower(relname) COLLATE "default") AS tables
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid WHERE NOT tgisinternal GROUP BY 1
    ), passed(labels) AS (
        SELECT jsonb_object_agg(m[1] || '$' || a.place::text, k.label)
        FROM functions f LEFT JOIN triggers t USING (id),
             regexp_matches(f.body, '(\w+)\s*[(]([^()]*)[)]', 'g') m,
             string_to_table(m[2], ',') WITH ORDINALITY a(argument, place),
             substring(a.argument, '^\s*(?:\w+[.])?(\w+)\s*$') column_name,
             LATERAL (SELECT min((SELECT labels FROM holders) ->> (w || '.' || column_name))
                      FROM unnest(f.words || t.tables) w) k(label)
        WHERE m[1] IN (SELECT proname FROM functions) AND k.label IS NOT NULL
    ), integers AS MATERIALIZED (
        SELECT f.label, f.proname, f.body, f.words, v.*
        FROM functions f, LATERAL (
            SELECT coalesce(substring(f.body, '(\w+)\s+alias\s+for\s+[$]' || a.place::text || '\M'),
                            nullif(a.name, ''), '$' || a.place::text),
                   '$' || a.place::text
            FROM pg_proc p, unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames)
                 WITH ORDINALITY a(type, name, place)
            WHERE p.oid = f.id AND a.type IN ('smallint'::regtype, 'integer'::regtype,
                                              'smallint[]'::regtype, 'integer[]'::regtype)
            UNION
            SELECT m[1], m[1]
            FROM regexp_matches(f.body, '(?:declare\s|[;(,])\s*(\w+)\s+(?:int|int[24]|integer|smallint)\M', 'g') m
            UNION
            SELECT 'its result', NULL FROM pg_proc
            WHERE oid = f.id AND proallargtypes IS NULL
              AND prorettype IN ('smallint'::regtype, 'integer'::regtype)) v(name, number)
    ), matched AS MATERIALIZED (
        SELECT i.label, i.name, coalesce(
            @extschema@.snowflake_convert_lookalike(i.name, aliases),
            (SELECT labels FROM passed) ->> (i.proname || i.number),
            (SELECT min((SELECT labels FROM holders) ->> (w || '.' || p.column_name))
             FROM (SELECT s.column_name
                   FROM regexp_matches(i.body, '([\w$]+)\s*=\s*(?:any\s*[(])?(?:\w+[.])?([\w$]+)', 'g') m,
                        LATERAL (VALUES (m[1], m[2]), (m[2], m[1])) s(column_name, other)
                   WHERE s.other IN (lower(i.name), i.number)
                   UNION
                   SELECT m[1]
                   FROM regexp_matches(i.body, 'returning\s+(?:\w+[.])?(\w+)(?:\s+into\s+(\w+))?', 'g') m
                   WHERE m[2] = lower(i.name) OR i.number IS NULL) p,
                  unnest(i.words) w)) AS key
        FROM integers i)
    SELECT label, 'seems to hold a key in an integer: '
                  || string_agg(format('%s (%s)', name, key), ', ' ORDER BY name COLLATE "C"),
           'Make that bigint first. Until then a call with a widened column finds no function, and '
           'a new ID is out of range.'
    FROM matched WHERE key IS NOT NULL GROUP BY label;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_narrow_functions(
        @extschema@.snowflake_convert_column[], jsonb)
    IS 'internal: functions that seem to take a key as an integer';

CREATE FUNCTION @extschema@.snowflake_convert_sequence_users(
        keys @extschema@.snowflake_convert_column[])
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH sources AS MATERIALIZED (
        SELECT k.label, k.relation, k.number, s.id
        FROM @extschema@.snowflake_convert_details(keys) k, LATERAL (
            SELECT sequence::oid FROM @extschema@.snowflake_convert_sequences(k.relation::oid, k.number)
            UNION
            SELECT d.refobjid FROM pg_attrdef e
            JOIN pg_depend d ON (d.classid, d.objid, d.refclassid, d.deptype)
                 = (e.tableoid, e.oid, 'pg_class'::regclass, 'n')
            WHERE (e.adrelid, e.adnum) = (k.relation, k.number) OFFSET 0) s(id)
    ), names(labels) AS (
        SELECT jsonb_object_agg(lower((SELECT relname FROM pg_class WHERE oid = n.id)), s.label)
        FROM sources s, LATERAL (VALUES (s.id), (s.relation)) n(id)
    ), users(label, call, key) AS (
        SELECT f.label, m[1], (SELECT labels FROM names) ->> m[2]
        FROM @extschema@.snowflake_convert_functions() f,
             regexp_matches(f.body, '\m(currval|nextval)\s*[(][^'';]*''+(?:\w+[.])?([^'']+)', 'g') m
        UNION ALL
        SELECT label, 'lastval', 'a key' FROM @extschema@.snowflake_convert_functions()
        WHERE body ~ '\mlastval\s*[(]' AND EXISTS (TABLE sources)
        UNION ALL
        SELECT pg_describe_object(d.catalog, d.id, 0), 'currval', s.label
        FROM sources s, @extschema@.snowflake_convert_depending_on('pg_class'::regclass, s.id) d
        WHERE CASE d.catalog
            WHEN 'pg_rewrite'::regclass THEN pg_get_ruledef(d.id)
            WHEN 'pg_attrdef'::regclass THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                                              WHERE oid = d.id) END LIKE '%currval(%')
    SELECT label, format('calls %s for %s, whose sequence will no longer be used',
                         string_agg(DISTINCT call, ' and '), min(key)),
           'Use INSERT ... RETURNING, or snowflake_lastval() and snowflake_nextval().'
    FROM users WHERE key IS NOT NULL GROUP BY label;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_sequence_users(
        @extschema@.snowflake_convert_column[])
    IS 'internal: what reads the keys'' sequences';

CREATE FUNCTION @extschema@.snowflake_convert_position_users(
        columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH reordered AS MATERIALIZED (
        SELECT DISTINCT c.relation, (SELECT lower(relname) FROM pg_class WHERE oid = c.relation) AS name
        FROM unnest(columns) c WHERE c.is_replaced
    ), functions AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_functions() WHERE EXISTS (TABLE reordered)
    ), users(label, relation) AS (
        SELECT f.label, r.relation
        FROM functions f,
             regexp_matches(f.body, '\minsert\s+into\s+(?:\w+[.])?(\w+)\s+(?:values|select)\M', 'g') m
        JOIN reordered r ON r.name = m[1]
        UNION
        SELECT f.label, r.relation
        FROM functions f JOIN pg_trigger t ON t.tgfoid = f.id JOIN reordered r ON r.relation = t.tgrelid
        WHERE f.body ~ '\m(new|old)[)]?[.][*]'
        UNION
        -- It returns the table's rows, and lists their columns.
        SELECT f.label, r.relation
        FROM functions f JOIN pg_proc p ON p.oid = f.id JOIN pg_type t ON t.oid = p.prorettype
        JOIN reordered r ON r.relation = t.typrelid
        WHERE f.body !~ '(select|returning)\s+(\w+[.])?[*]')
    SELECT label, format('seems to take the columns of %s by position', min(relation::text)),
           'Make it independent of their order first, or convert in place.'
    FROM users GROUP BY label;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_position_users(@extschema@.snowflake_convert_column[])
    IS 'internal: functions that rely on the order of columns that will move';
