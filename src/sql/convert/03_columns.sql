-- Here and in the files that follow, LATERAL with OFFSET 0 keeps a step an index look-up whatever
-- the planner guesses of an array, and so keeps the whole linear in the schema.

-- Before version 15 the column itself holds the dependency, and from then on its expression.
CREATE FUNCTION @extschema@.snowflake_convert_generated_from(table_id oid, number smallint)
    RETURNS SETOF smallint LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT g.attnum
    FROM pg_attribute g JOIN pg_attrdef e ON (e.adrelid, e.adnum) = (g.attrelid, g.attnum)
    WHERE g.attrelid = table_id AND g.attgenerated <> '' AND g.attnum <> number AND EXISTS (
        SELECT FROM pg_depend d
        WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, table_id, number)
          AND (d.classid, d.objid, d.objsubid) IN (('pg_attrdef'::regclass, e.oid, 0),
                                                   ('pg_class'::regclass, table_id, g.attnum)));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_generated_from(oid, smallint)
    IS 'internal: the generated columns that read a column';

-- It has the caller's search_path, since planning the query expands the functions in indexes.
CREATE FUNCTION @extschema@.snowflake_convert_largest(relation regclass, column_name name,
        OUT largest bigint, OUT complaint text)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET row_security = off
AS $$
BEGIN
    EXECUTE pg_catalog.format('SELECT pg_catalog.max(%I) FROM %s', column_name, relation) INTO largest;
    -- Rolling back lets go of the lock, of which a survey would otherwise gather thousands.
    RAISE no_data_found;
EXCEPTION
    WHEN no_data_found THEN NULL;
    WHEN insufficient_privilege THEN complaint := SQLERRM;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_largest(regclass, name)
    IS 'internal: a key''s largest value, or why it cannot be read';

-- Follows foreign keys to any depth, and inheritance both ways. A generated column that is an
-- integer is widened with what it reads, since it may be as large.
CREATE FUNCTION @extschema@.snowflake_convert_columns(named @extschema@.snowflake_convert_column[],
        shard bigint, online boolean)
    RETURNS @extschema@.snowflake_convert_column[]
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE linked(table_id, column_name) AS (
        SELECT n.relation::oid, n.name FROM unnest(named) n
        UNION
        SELECT next.table_id, next.column_name
        FROM linked l, LATERAL (
            SELECT r.attrelid, r.attname
            FROM pg_attribute a
            JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid, d.classid)
                 = ('pg_class'::regclass, a.attrelid, a.attnum, 'pg_constraint'::regclass)
            JOIN pg_constraint k ON (k.oid, k.confrelid) = (d.objid, a.attrelid)
            JOIN pg_attribute r ON (r.attrelid, r.attnum)
                 = (k.conrelid, k.conkey[array_position(k.confkey, a.attnum)])
            WHERE (a.attrelid, a.attname) = (l.table_id, l.column_name)
            UNION ALL
            SELECT i.inhrelid, l.column_name FROM pg_inherits i WHERE i.inhparent = l.table_id
            UNION ALL
            SELECT i.inhparent, l.column_name
            FROM pg_inherits i JOIN pg_attribute a ON a.attrelid = i.inhparent
            WHERE (i.inhrelid, a.attname) = (l.table_id, l.column_name)
            OFFSET 0) next(table_id, column_name)
    ), found AS (
        SELECT l.table_id, l.column_name, a.attnum, a.is_narrow
        FROM linked l, LATERAL (
            SELECT attnum, coalesce(snowflake_internal.type_limit(atttypid, atttypmod)
                                    < @extschema@.snowflake_first_id('infinity'::timestamptz), false)
            FROM pg_attribute WHERE (attrelid, attname) = (l.table_id, l.column_name)
            OFFSET 0) a(attnum, is_narrow)
    ), facts(table_id, column_name, number, is_key, is_widened, is_replaced) AS (
        SELECT table_id, column_name, attnum, false, is_narrow, is_narrow AND online FROM found
        UNION ALL
        SELECT f.table_id, f.column_name, f.attnum, n.is_key, false, false
        FROM unnest(named) n, LATERAL (
            SELECT attrelid, attname, attnum FROM pg_attribute
            WHERE (attrelid, attname) = (n.relation, n.name) OFFSET 0) f(table_id, column_name, attnum)
        UNION ALL
        SELECT f.table_id, g.attname, g.attnum, false,
               g.atttypid IN ('smallint'::regtype, 'integer'::regtype), true
        FROM found f, LATERAL (
            SELECT attname, attnum, atttypid
            FROM @extschema@.snowflake_convert_generated_from(f.table_id, f.attnum) n
            JOIN pg_attribute ON (attrelid, attnum) = (f.table_id, n) OFFSET 0) g
        WHERE f.is_narrow
    ), merged AS MATERIALIZED (
        SELECT table_id, column_name, number, bool_or(is_key) AS is_key,
               bool_or(is_widened) AS is_widened, bool_or(is_replaced) AS is_replaced,
               bool_or(is_key) AND (bool_or(is_widened) OR NOT
                   @extschema@.snowflake_convert_has_generator(table_id, number, shard)) AS needs_default
        FROM facts GROUP BY table_id, number, column_name)
    SELECT ARRAY(
        SELECT ROW(table_id, column_name, number, is_key, is_widened, is_replaced,
                   is_replaced OR is_widened AND (
                       SELECT c.relispartition OR c.relkind = 'p' FROM pg_class c WHERE c.oid = table_id),
                   needs_default, l.largest, l.complaint)::@extschema@.snowflake_convert_column
        FROM merged, @extschema@.snowflake_convert_largest(
            (SELECT attrelid::regclass FROM pg_attribute
             WHERE needs_default AND (attrelid, attnum, atttypid) = (table_id, number, 'bigint'::regtype)),
            column_name) l
        ORDER BY table_id, number);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_columns(@extschema@.snowflake_convert_column[],
        bigint, boolean)
    IS 'internal: the named columns, and all that hold their values';

CREATE FUNCTION @extschema@.snowflake_convert_details(columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (relation regclass, name name, number smallint, is_key boolean,
        is_widened boolean, is_replaced boolean, is_stripped boolean, needs_default boolean,
        largest bigint, complaint text, label text, shadow name, has_shadow boolean, type regtype,
        type_name text, is_inherited boolean, is_required boolean,
        identity "char", generated "char", expression text, is_leaf boolean, depth integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 100 SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT c.*, @extschema@.snowflake_convert_label(c.relation, c.name),
           @extschema@.snowflake_convert_shadow(c.name),
           EXISTS (SELECT FROM pg_attribute s WHERE s.attrelid = c.relation
                   AND s.attname = @extschema@.snowflake_convert_shadow(c.name) OFFSET 0),
           a.atttypid, format_type(a.atttypid, a.atttypmod), a.attinhcount > 0, a.attnotnull,
           a.attidentity, a.attgenerated,
           (SELECT pg_get_expr(e.adbin, e.adrelid) FROM pg_attrdef e
            WHERE (e.adrelid, e.adnum) = (c.relation, c.number)),
           (SELECT t.relkind <> 'p' FROM pg_class t WHERE t.oid = c.relation),
           (SELECT greatest(count(*), 1) FROM pg_partition_ancestors(c.relation))
    FROM unnest(columns) c, LATERAL (
        SELECT atttypid, atttypmod, attinhcount, attnotnull, attidentity, attgenerated
        FROM pg_attribute WHERE (attrelid, attnum) = (c.relation, c.number) OFFSET 0) a;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_details(@extschema@.snowflake_convert_column[])
    IS 'internal: the columns of a conversion, with what the catalog says of them';

CREATE FUNCTION @extschema@.snowflake_convert_new_keys(columns @extschema@.snowflake_convert_column[])
    RETURNS @extschema@.snowflake_convert_column[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT c FROM unnest(columns) c WHERE c.needs_default);
COMMENT ON FUNCTION @extschema@.snowflake_convert_new_keys(@extschema@.snowflake_convert_column[])
    IS 'internal: the keys whose default is to be set';

CREATE FUNCTION @extschema@.snowflake_convert_sequences(table_id oid, number smallint)
    RETURNS TABLE (sequence regclass, is_identity boolean)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT d.objid, d.deptype = 'i' FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.refobjsubid, d.classid)
          = ('pg_class'::regclass, table_id, number, 'pg_class'::regclass)
      AND (SELECT relkind FROM pg_class WHERE oid = d.objid) = 'S'
    OFFSET 0;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_sequences(oid, smallint)
    IS 'internal: the sequences that a column owns';
