-- From the named columns to all that hold their values, and so to the request.
--
-- Each step is a function of its own that looks up one object. That keeps the whole linear in the
-- schema, whatever the planner guesses of an array or of a catalog without statistics.

-- A table, and its heirs and partitions to any depth.
CREATE FUNCTION snowflake_internal.convert_family(relation regclass) RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN NEXT relation;
    RETURN QUERY SELECT DISTINCT convert_family(inhrelid) FROM pg_inherits WHERE inhparent = relation;
END
$$;

-- Before version 15 the generated column itself holds the dependency, and from then on its expression.
CREATE FUNCTION snowflake_internal.convert_generated_from(relation oid, number smallint)
    RETURNS TABLE (name name, is_narrow boolean) LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT g.attname, g.atttypid IN ('smallint'::regtype, 'integer'::regtype)
    FROM pg_attribute g JOIN pg_attrdef e ON (e.adrelid, e.adnum) = (relation, g.attnum)
    WHERE g.attrelid = relation AND g.attgenerated <> '' AND g.attnum <> number AND EXISTS (
        SELECT FROM depending_on('pg_class', g.attrelid) d
        WHERE d.used_part = number
          AND (d.catalog, d.id, d.part) IN ((e.tableoid, e.oid, 0), ('pg_class'::regclass, relation, g.attnum)));
END
$$;

CREATE FUNCTION snowflake_internal.convert_owned_sequences(relation oid, number smallint)
    RETURNS TABLE (sequence regclass, is_identity boolean) LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT d.id::regclass, d.kind = 'i' FROM depending_on('pg_class', relation) d
    WHERE (d.catalog, d.used_part) = ('pg_class'::regclass, number)
      AND (SELECT relkind FROM pg_class WHERE oid = d.id) = 'S';
END
$$;

-- Those that a column owns, and those that its default names.
CREATE FUNCTION snowflake_internal.convert_sequences(relation oid, number smallint) RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT sequence FROM convert_owned_sequences(relation, number)
    UNION
    SELECT seqrelid FROM pg_depend JOIN pg_sequence ON (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
    WHERE (classid, objid) = ('pg_attrdef'::regclass,
                              (SELECT oid FROM pg_attrdef WHERE (adrelid, adnum) = (relation, number)));
END
$$;

-- A column's default or generating expression, in a form that parses back the same.
CREATE FUNCTION snowflake_internal.convert_expression(relation oid, number smallint) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET extra_float_digits = 3 SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET standard_conforming_strings = on
AS $$
BEGIN
    RETURN pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (relation, number);
END
$$;

CREATE FUNCTION snowflake_internal.convert_describe(table_id oid, column_name name, is_key boolean,
        is_regenerated boolean, shard bigint)
    RETURNS snowflake_internal.convert_column LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    a record;
    c convert_column;
BEGIN
    SELECT attnum, atttypid, atttypmod, attinhcount, attidentity, attgenerated, atthasdef, relkind, relispartition
    INTO a FROM pg_attribute, pg_class WHERE (attrelid, attname, oid) = (table_id, column_name, table_id);
    c := (table_id, column_name, a.attnum, format('%s.%I', table_id::regclass, column_name), a.atttypid,
          format_type(a.atttypid, a.atttypmod), is_key, false, false, is_regenerated, false,
          a.attinhcount > 0, a.relkind <> 'p', a.attidentity, a.attgenerated,
          CASE WHEN a.atthasdef THEN convert_expression(table_id, a.attnum) END);
    -- A generated integer is widened with what it reads, since it may be as large.
    c.is_widened := c.type IN ('smallint'::regtype, 'integer'::regtype);
    IF NOT (c.is_widened OR is_regenerated OR c.type = 'bigint'::regtype) THEN
        c.is_widened := (type_limit(a.atttypid, a.atttypmod) < first_id('infinity')) IS TRUE;
    END IF;
    -- ALTER TABLE would lose the names and comments of what is on partitions.
    c.is_stripped := is_regenerated OR c.is_widened AND (a.relispartition OR a.relkind = 'p');
    c.needs_default := is_key;
    IF is_key AND NOT c.is_widened THEN
        c.needs_default := NOT EXISTS (
            SELECT FROM convert_default_call(table_id, a.attnum) call
            WHERE call.function = ANY (generators()) AND call.shard IS NOT DISTINCT FROM convert_describe.shard);
    END IF;
    RETURN c;
END
$$;

CREATE FUNCTION snowflake_internal.convert_columns(named snowflake_internal.convert_name[], shard bigint)
    RETURNS snowflake_internal.convert_column[] LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH linked(table_id, name) AS (
        SELECT table_id, column_name
        FROM (SELECT array_agg(relation::oid),
                     array_agg((SELECT attnum FROM pg_attribute WHERE (attrelid, attname) = (relation, name)))
              FROM unnest(named)) n(tables, numbers), linked_columns(tables, numbers, true)
    ), roles(table_id, name, is_key, is_regenerated) AS (
        SELECT table_id, name, false, false FROM linked
        UNION ALL
        SELECT relation, name, is_key, false FROM unnest(named)
        UNION ALL
        SELECT l.table_id, g.name, false, true
        FROM (SELECT * FROM linked
              WHERE (SELECT bool_or(attgenerated <> '') FROM pg_attribute WHERE attrelid = table_id AND attnum > 0)
              OFFSET 0) l,
             convert_describe(l.table_id, l.name, false, false, NULL) c, convert_generated_from(l.table_id, c.number) g
        WHERE c.is_widened)
    SELECT ARRAY(SELECT convert_describe(table_id, name, bool_or(is_key), bool_or(is_regenerated), shard)
                 FROM roles GROUP BY table_id, name ORDER BY table_id, name)
$$;

CREATE FUNCTION snowflake_internal.convert_request(keys text[], also text[], shard bigint, online boolean,
        path text)
    RETURNS snowflake_internal.convert_request LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
DECLARE
    named CONSTANT convert_name[] := convert_names(keys, also, path);
    request convert_request;
BEGIN
    SELECT coalesce(array_agg(label ORDER BY label COLLATE "C") FILTER (WHERE n.is_key), '{}'),
           coalesce(array_agg(label ORDER BY label COLLATE "C") FILTER (WHERE NOT n.is_key), '{}'),
           shard, convert_require(online, 'online'), path
    INTO request FROM unnest(named) n, convert_label(n.relation, n.name) label;
    request.columns := convert_columns(named, shard);
    request.contents := convert_contents(request);
    request.objects := ARRAY(SELECT convert_objects(request.columns));
    RETURN request;
END
$$;
