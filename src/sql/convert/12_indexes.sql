-- The server prints keywords in capitals and every string in single quotes. So a word is a column
-- unless its neighbours make it a function, type, collation, operator class, option or field.
CREATE FUNCTION @extschema@.snowflake_convert_with_shadows(definition text, names name[])
    RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT string_agg(coalesce(
        (SELECT @extschema@.snowflake_convert_shadow(n)::text FROM unnest(names) n
         WHERE quote_ident(n) = t.token
           AND (t.before !~ '([.]|::|USING |COLLATE |EXTRACT[(]|[a-z0-9_")] )$' OR t.before ~ '^OPERATOR[(]')
           AND t.after !~ '^([(.=]| =>)'),
        t.token), '' ORDER BY t.place)
    FROM (SELECT m.place, m.token[1],
                 concat(lag(m.token[1], 2) OVER w, lag(m.token[1]) OVER w),
                 concat(lead(m.token[1]) OVER w, lead(m.token[1], 2) OVER w,
                        lead(m.token[1], 3) OVER w)
          FROM regexp_matches(definition, '(?:''[^'']*'')+|(?:"[^"]*")+|OPERATOR[(][^)]*[)]|\w+|::|.', 'g')
               WITH ORDINALITY m(token, place)
          WINDOW w AS (ORDER BY m.place)) t(place, token, before, after);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_with_shadows(text, name[])
    IS 'internal: an index''s definition, with shadows in place of some columns';

-- All from USING on, with the tablespace that the server leaves out. It is printed under the search
-- path that it will be parsed under, so that its names mean the same.
CREATE FUNCTION @extschema@.snowflake_convert_index_body(id oid, shadowed name[], path text)
    RETURNS text LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT set_config('search_path', path, true);
    SELECT concat(
        @extschema@.snowflake_convert_with_shadows(
            'USING ' || left(p.body, length(p.body) - length(p.predicate)), shadowed),
        (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
        @extschema@.snowflake_convert_with_shadows(p.predicate, shadowed))
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, LATERAL (
        SELECT regexp_replace(pg_get_indexdef(id), '^(?:"[^"]*"|[^"(])* USING (?=\w+ [(])', ''),
               coalesce(' WHERE ' || pg_get_expr(i.indpred, i.indrelid), '')) p(body, predicate)
    WHERE i.indexrelid = id;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_index_body(oid, name[], text)
    IS 'internal: the part of CREATE INDEX after the table''s name';

-- A shadow index is named for the index and the columns, so that one which was built for an
-- index that has been replaced since, or for other keys, is never taken for it.
CREATE FUNCTION @extschema@.snowflake_convert_shadow_index(id oid, shadowed name[]) RETURNS name
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN format('%s_%s', @extschema@.snowflake_convert_shadow(
    left(encode(sha256(textsend(shadowed::text)), 'hex'), 32)::name), id);
COMMENT ON FUNCTION @extschema@.snowflake_convert_shadow_index(oid, name[])
    IS 'internal: the name of the index that will replace an index';

-- `shadowed` are the table's columns that have shadows, or null in place. Partitions' indexes are
-- made one by one and then attached, as pg_dump does it.
CREATE FUNCTION @extschema@.snowflake_convert_index_steps(id oid, shadowed name[], path text)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 6
    SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH x AS MATERIALIZED (
        SELECT id::regclass AS index, i.indrelid::regclass AS owner, c.relname, c.relispartition,
               i.indisreplident, i.indisclustered, k.oid AS constraint_id, k.contype,
               k.condeferrable, k.condeferred,
               CASE WHEN i.indisunique THEN 'CREATE UNIQUE INDEX' ELSE 'CREATE INDEX' END AS verb,
               format('ALTER TABLE ONLY %s ADD CONSTRAINT %I ', i.indrelid::regclass, c.relname) AS add,
               k.oid IS NOT NULL AND (c.relkind = 'I' OR i.indisexclusion) AS is_spelled_out,
               CASE t.relkind WHEN 'm' THEN 'attach' ELSE 'indexes' END AS phase,
               t.relkind = 'm' AS is_on_view, s.name AS shadow,
               c.relnamespace::regnamespace::text || '.' || s.name AS shadow_path, built.indexrelid AS built,
               built.indisvalid AS is_built
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_class t ON t.oid = i.indrelid
        LEFT JOIN pg_constraint k
               ON (k.conrelid, k.conindid) = (i.indrelid, id) AND k.contype IN ('p', 'u', 'x')
        CROSS JOIN LATERAL (SELECT CASE c.relkind WHEN 'i' THEN
            @extschema@.snowflake_convert_shadow_index(id, shadowed) END) s(name)
        LEFT JOIN pg_class b ON (b.relname, b.relnamespace) = (s.name, c.relnamespace)
        LEFT JOIN pg_index built ON (built.indexrelid, built.indrelid) = (b.oid, i.indrelid)
        WHERE i.indexrelid = id)
    SELECT s.phase, s.place, x.index::text, s.statement, ARRAY[x.owner]
    FROM x, LATERAL (
        VALUES
        -- One that checks a deferrable constraint too early is built as late as can be.
        ('index', CASE WHEN x.condeferrable THEN 2 ELSE 0 END,
         CASE WHEN NOT x.is_built THEN 'DROP INDEX CONCURRENTLY ' || x.shadow_path END),
        ('index', CASE WHEN x.condeferrable THEN 3 ELSE 1 END,
         CASE WHEN x.shadow IS NOT NULL AND x.is_built IS NOT TRUE THEN
             format('%s CONCURRENTLY %I ON %s %s', x.verb, x.shadow, x.owner,
                    @extschema@.snowflake_convert_index_body(id, shadowed, path)) END),
        ('strip', 1, CASE
            WHEN x.relispartition OR x.is_on_view THEN NULL
            WHEN x.constraint_id IS NULL THEN format('DROP INDEX %s', x.index)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', x.owner, x.relname) END),
        (x.phase, 0, CASE
            WHEN x.shadow IS NOT NULL THEN
                format('ALTER INDEX %s RENAME TO %I', x.shadow_path, x.relname)
            WHEN NOT x.is_spelled_out THEN
                format('%s %I ON ONLY %s %s', x.verb, x.relname, x.owner,
                       @extschema@.snowflake_convert_index_body(id, '{}'::name[], 'pg_catalog, pg_temp'::text)) END),
        (x.phase, 1, CASE
            WHEN x.is_spelled_out THEN x.add || pg_get_constraintdef(x.constraint_id)
            WHEN x.constraint_id IS NOT NULL THEN concat(
                x.add, CASE x.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                ' USING INDEX ', quote_ident(x.relname),
                CASE WHEN x.condeferrable THEN ' DEFERRABLE' END,
                CASE WHEN x.condeferred THEN ' INITIALLY DEFERRED' END) END),
        (x.phase, 2, (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, x.index)
                      FROM pg_inherits WHERE inhrelid = id)),
        (x.phase, 3, CASE WHEN x.indisreplident THEN
            format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', x.owner, x.relname) END),
        (x.phase, 3, CASE WHEN x.indisclustered THEN
            format('ALTER TABLE %s CLUSTER ON %I', x.owner, x.relname) END),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            format('INDEX %s', x.index), obj_description(id, 'pg_class'))),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            format('CONSTRAINT %I ON %s', x.relname, x.owner),
            obj_description(x.constraint_id, 'pg_constraint')))
        UNION ALL
        -- An index keeps the names that its columns had when it was built.
        SELECT x.phase, 3, format('ALTER TABLE %s RENAME COLUMN %I TO %I', x.index, n.attname, o.attname)
        FROM pg_attribute n JOIN pg_attribute o ON (o.attrelid, o.attnum) = (id, n.attnum)
        WHERE n.attrelid = x.built AND starts_with(n.attname, 'snowflake_new_')
          AND n.attname <> o.attname) s(phase, place, statement);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_index_steps(oid, name[], text)
    IS 'internal: the steps that carry an index over, with its constraint';
