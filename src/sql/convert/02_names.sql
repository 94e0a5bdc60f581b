CREATE FUNCTION @extschema@.snowflake_convert_default(generator name, shard bigint) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT format('%s.%I(%s)', extnamespace::regnamespace, generator,
                      '(' || shard::text || ')::bigint')
        FROM pg_extension WHERE extname = 'snowflake');
COMMENT ON FUNCTION @extschema@.snowflake_convert_default(name, bigint)
    IS 'internal: the default that calls a generator for a shard, as the server prints it';

-- Under either of its names, and with or without a layout.
CREATE FUNCTION @extschema@.snowflake_convert_has_generator(table_id oid, number smallint,
        shard bigint)
    RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
RETURN EXISTS (
    SELECT FROM pg_attrdef
    WHERE (adrelid, adnum) = (table_id, number)
      AND regexp_replace(pg_get_expr(adbin, adrelid),
                         'shard => |(, )?(layout => )?''[^'']*''::.*snowflake_layout(?=[)]$)', '', 'g')
          IN (@extschema@.snowflake_convert_default('snowflake_nextval'::name, shard),
              @extschema@.snowflake_convert_default('snowflake_id'::name, shard)));
COMMENT ON FUNCTION @extschema@.snowflake_convert_has_generator(oid, smallint, bigint)
    IS 'internal: whether a column has the generator as its default, for that shard';

-- An online conversion keeps no record but the objects that it makes, so their names tell what
-- they are for.
CREATE FUNCTION @extschema@.snowflake_convert_shadow(column_name name) RETURNS name
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 'snowflake_new_' || left(encode(sha256(textsend(column_name::text)), 'hex'), 8);
COMMENT ON FUNCTION @extschema@.snowflake_convert_shadow(name)
    IS 'internal: the name of the bigint column that will replace a column';

CREATE FUNCTION @extschema@.snowflake_convert_label(relation regclass, column_name name)
    RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN format('%s.%I', relation, column_name);
COMMENT ON FUNCTION @extschema@.snowflake_convert_label(regclass, name)
    IS 'internal: a column as the arguments of a conversion name it';

CREATE FUNCTION @extschema@.snowflake_convert_column_number(relation regclass, column_name name)
    RETURNS smallint LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    number CONSTANT smallint := attnum FROM pg_attribute
        WHERE (attrelid, attname) = (relation, column_name) AND attnum > 0 AND NOT attisdropped;
BEGIN
    IF relation IS NULL OR column_name IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'table_name and column_name cannot be null',
            HINT = 'Call it as snowflake_convert(''photos'', ''id'').';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
            HINT = 'Name the table that holds the key.';
    ELSIF number IS NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
            HINT = 'Give snowflake_convert the name in its own letter case, without double quotes. '
                   'In a list of keys, quote it as in SQL.';
    END IF;
    RETURN number;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_column_number(regclass, name)
    IS 'internal: the number of a table''s column, or an error';

CREATE FUNCTION @extschema@.snowflake_convert_parse(label text, schemas name[],
        OUT relation regclass, OUT column_name name)
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    parts name[];
    count integer;
BEGIN
    BEGIN
        parts := parse_ident(label);
    EXCEPTION WHEN invalid_parameter_value THEN
        parts := NULL;
    END;
    count := coalesce(cardinality(parts), 0);
    IF count NOT IN (2, 3) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%L does not name a column', label),
            HINT = 'Write table.column or schema.table.column, quoted as in SQL.';
    ELSIF count = 3 THEN
        schemas := parts[1:1];
    END IF;
    column_name := parts[count];
    SELECT c.oid INTO relation FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = parts[count - 1] AND n.nspname = ANY (schemas)
    ORDER BY array_position(schemas, n.nspname) LIMIT 1;
    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('the table of %L does not exist', label),
            HINT = 'Name its schema too, and put double quotes around a name with capitals.';
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_parse(text, name[])
    IS 'internal: the column that a label names';

-- A key that has the generator already keeps its default, whichever shard that names. It counts
-- as one of `also`, so that what an interrupted conversion left on its table is found.
CREATE FUNCTION @extschema@.snowflake_convert_default_keys()
    RETURNS TABLE (relation regclass, column_name name, is_key boolean)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    SELECT c.oid, a.attname, a.attidentity <> '' OR call.name = 'nextval'
    FROM pg_constraint k
    JOIN pg_class c ON c.oid = k.conrelid AND c.relpersistence <> 't'
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey) AND a.attinhcount = 0
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.oid, a.attnum),
    LATERAL (SELECT substring(pg_get_expr(d.adbin, d.adrelid), '^([^(]*)[(].*[)]$')) call(name)
    WHERE k.contype = 'p' AND NOT EXISTS (
              SELECT FROM pg_depend e
              WHERE (e.classid, e.objid, e.deptype) = ('pg_class'::regclass, c.oid, 'e'))
      AND (a.attidentity <> '' OR call.name ~ '^nextval$|[.]snowflake_(nextval|id)$');
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_default_keys()
    IS 'internal: the serial and identity columns in primary keys';

-- It has no search_path of its own, since it reads the caller's.
CREATE FUNCTION @extschema@.snowflake_convert_named(keys text[], also text[])
    RETURNS @extschema@.snowflake_convert_column[] LANGUAGE sql STABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT ROW(n.relation, n.column_name,
               @extschema@.snowflake_convert_column_number(n.relation, n.column_name),
               bool_or(n.is_key), false, false, false, false, NULL, NULL
           )::@extschema@.snowflake_convert_column
    FROM (SELECT p.relation, p.column_name, l.is_key
          FROM (SELECT unnest(keys), true UNION ALL SELECT unnest(also), false) l(label, is_key),
               @extschema@.snowflake_convert_parse(l.label, current_schemas(true)) p
          UNION ALL
          SELECT * FROM @extschema@.snowflake_convert_default_keys() WHERE keys IS NULL) n
    GROUP BY n.relation, n.column_name);
COMMENT ON FUNCTION @extschema@.snowflake_convert_named(text[], text[])
    IS 'internal: the columns that a conversion was asked for';
