-- From version 18 a NOT NULL has a name and may have a comment. A partition's is made first if it
-- differs from its parent's, which then adopts it.
CREATE FUNCTION @extschema@.snowflake_convert_not_null_steps(relation regclass, number smallint,
        depth integer)
    RETURNS TABLE (phase text, place integer, statement text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT s.*
    FROM pg_attribute a
    LEFT JOIN pg_constraint k ON (k.conrelid, k.contype, k.conkey) = (relation, 'n', ARRAY[number]),
    LATERAL (VALUES
        ('columns', -depth, CASE
            WHEN k.oid IS NULL THEN
                format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', relation, a.attname)
            WHEN k.conislocal OR NOT EXISTS (
                    SELECT FROM pg_inherits i JOIN pg_constraint p ON p.conrelid = i.inhparent
                    WHERE (i.inhrelid, p.conname) = (relation, k.conname)) THEN
                format('ALTER TABLE %s ADD CONSTRAINT %I %s', relation, k.conname,
                       pg_get_constraintdef(k.oid)) END),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            format('CONSTRAINT %s ON %s', quote_ident(k.conname), relation),
            obj_description(k.oid, 'pg_constraint')))) s
    WHERE (a.attrelid, a.attnum) = (relation, number) AND a.attnotnull;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_not_null_steps(regclass, smallint, integer)
    IS 'internal: the steps that restore a column''s NOT NULL';

CREATE FUNCTION @extschema@.snowflake_convert_restoring_steps(
        columns @extschema@.snowflake_convert_column[])
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    SELECT s.phase, s.place, c.label, s.statement, ARRAY[c.relation]
    FROM @extschema@.snowflake_convert_details(columns) c,
         format('ALTER TABLE ONLY %s ALTER COLUMN %I SET ', c.relation, c.name) p(prefix),
         LATERAL (SELECT attstattarget, attoptions, attacl FROM pg_attribute
                  WHERE (attrelid, attnum) = (c.relation, c.number) OFFSET 0) a,
    LATERAL (
        VALUES
        ('columns', 0, CASE WHEN c.generated = '' AND NOT c.is_key THEN
            p.prefix || 'DEFAULT ' || c.expression END),
        ('columns', 0, p.prefix || 'STATISTICS ' || nullif(a.attstattarget, -1)::text),
        ('columns', 0, p.prefix || @extschema@.snowflake_convert_options(a.attoptions)),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            'COLUMN ' || c.label, col_description(c.relation, c.number)))
        UNION ALL
        SELECT * FROM @extschema@.snowflake_convert_not_null_steps(c.relation, c.number, c.depth)
        UNION ALL
        SELECT 'grants', g.place, g.statement
        FROM @extschema@.snowflake_convert_grants(c.relation, c.name, a.attacl) g)
        s(phase, place, statement)
    WHERE c.is_replaced;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_restoring_steps(
        @extschema@.snowflake_convert_column[])
    IS 'internal: the steps that give a new column all that the one it replaces had';

-- One statement for each table, so that it is rewritten once. The server cannot change a type
-- under a generated column, so that is dropped first and added in the same statement.
CREATE FUNCTION @extschema@.snowflake_convert_rewriting_steps(
        columns @extschema@.snowflake_convert_column[])
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    WITH changed AS (
        SELECT * FROM @extschema@.snowflake_convert_details(columns) WHERE is_widened OR is_replaced)
    SELECT 'strip', 2, label, format('ALTER TABLE %s DROP COLUMN %I', relation, name), ARRAY[relation]
    FROM changed WHERE is_replaced AND NOT is_inherited
    UNION ALL
    SELECT 'rewrite', CASE WHEN bool_or(is_inherited) THEN 2 WHEN bool_or(is_key) THEN 0 ELSE 1 END,
           relation::text,
           'ALTER TABLE ' || relation::text || ' ' || string_agg(CASE
               WHEN is_replaced THEN format(
                   'ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) %s', name,
                   CASE WHEN is_widened THEN 'bigint' ELSE type_name END,
                   (SELECT ' COLLATE ' || a.attcollation::regcollation::text
                    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
                    WHERE (a.attrelid, a.attnum) = (relation, number)
                      AND a.attcollation <> t.typcollation),
                   expression, CASE generated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END)
               ELSE format('ALTER COLUMN %I TYPE bigint', name) END, ', ' ORDER BY is_replaced, number)
               FILTER (WHERE NOT is_inherited),
           -- The server makes the foreign keys anew, and for that locks their other ends.
           relation || ARRAY(
               SELECT other::regclass
               FROM @extschema@.snowflake_convert_depending_on('pg_class'::regclass, relation::oid) d,
                    LATERAL (SELECT unnest(ARRAY[conrelid, confrelid]) FROM pg_constraint
                             WHERE (tableoid, oid, contype) = (d.catalog, d.id, 'f')) k(other)
               WHERE d.used_part = ANY (array_agg(changed.number))
                 AND has_any_column_privilege(other, 'REFERENCES'))
    FROM changed GROUP BY relation
    UNION ALL
    SELECT DISTINCT 'analyze', 0, relation::text, format('ANALYZE %s', relation), ARRAY[relation]
    -- Citus refuses that after other work on the coordinator's shards.
    FROM changed WHERE depth = 1 AND NOT snowflake_internal.is_citus_table(relation::oid);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_rewriting_steps(
        @extschema@.snowflake_convert_column[])
    IS 'internal: the steps that widen columns in place';

CREATE FUNCTION @extschema@.snowflake_convert_key_steps(
        columns @extschema@.snowflake_convert_column[], new_default text)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    WITH RECURSIVE keys AS (
        SELECT * FROM @extschema@.snowflake_convert_details(
            @extschema@.snowflake_convert_new_keys(columns))
    ), family(member, name) AS (
        SELECT relation::oid, name FROM keys
        UNION
        SELECT i.inhrelid, f.name
        FROM family f, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = f.member OFFSET 0) i)
    -- From version 17, a partition's identity comes and goes with its parent's.
    SELECT 'strip', 2, @extschema@.snowflake_convert_label(f.member::regclass, f.name),
           format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', f.member::regclass, f.name),
           f.member::regclass || ARRAY(
               SELECT sequence FROM @extschema@.snowflake_convert_sequences(f.member, a.attnum))
    FROM family f, LATERAL (
        SELECT attnum FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE (attrelid, attname) = (f.member, f.name) AND attidentity <> ''
          AND NOT (c.relispartition AND current_setting('server_version_num')::integer >= 170000)
        OFFSET 0) a
    UNION ALL
    SELECT 'default', 0, label,
           format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', relation, name, new_default),
           ARRAY[relation]
    FROM keys
    UNION ALL
    -- Frameworks set it to the largest key after they load fixtures.
    SELECT 'default', 1, s.sequence::text,
           format('ALTER SEQUENCE %s AS bigint MAXVALUE 9223372036854775807', s.sequence),
           ARRAY[s.sequence]
    FROM unnest(columns) c, @extschema@.snowflake_convert_sequences(c.relation::oid, c.number) s
    WHERE c.is_key AND NOT s.is_identity AND NOT @extschema@.snowflake_convert_is_distributed(s.sequence)
      AND (SELECT seqmax < 9223372036854775807 FROM pg_sequence WHERE seqrelid = s.sequence);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_key_steps(@extschema@.snowflake_convert_column[],
        text)
    IS 'internal: the steps that give keys the generator';
