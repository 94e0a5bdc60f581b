-- From a conversion's arguments to the columns that they name.

CREATE FUNCTION snowflake_internal.convert_require(value boolean, argument text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF value IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s cannot be null', argument),
            HINT = 'Give true or false, or leave it out.';
    END IF;
    RETURN value;
END
$$;

CREATE FUNCTION snowflake_internal.convert_label(relation regclass, column_name name) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF relation IS NULL OR column_name IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'table_name and column_name cannot be null',
            HINT = 'Call it as snowflake_convert(''photos'', ''id'').';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
            HINT = 'Name the table that holds the key.';
    ELSIF NOT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (relation, column_name)
                                                 AND attnum > 0 AND NOT attisdropped) THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, relation),
            HINT = 'Give snowflake_convert the name in its own letter case, without double quotes. '
                   'In a list of keys, quote it as in SQL.';
    END IF;
    RETURN format('%s.%I', relation, column_name);
END
$$;

CREATE FUNCTION snowflake_internal.convert_parse(label text, is_key boolean, schemas name[])
    RETURNS snowflake_internal.convert_name LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    form CONSTANT text := 'Write table.column or schema.table.column, quoted as in SQL.';
    parts name[];
    relation regclass;
BEGIN
    IF octet_length(label) > 1000 THEN
        RAISE name_too_long USING HINT = form,
            MESSAGE = format('the name that starts with %L is longer than 1000 bytes', left(label, 30));
    END IF;
    BEGIN
        parts := parse_ident(label);
    EXCEPTION WHEN invalid_parameter_value THEN NULL;
    END;
    IF cardinality(parts) = 3 THEN
        schemas := parts[1:1];
        parts := parts[2:3];
    ELSIF cardinality(parts) IS DISTINCT FROM 2 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%L does not name a column', label), HINT = form;
    END IF;
    SELECT c.oid INTO relation FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = parts[1] AND n.nspname = ANY (schemas)
    ORDER BY array_position(schemas, n.nspname) LIMIT 1;
    IF NOT FOUND THEN
        RAISE undefined_table USING MESSAGE = format('the table of %L does not exist', label),
            HINT = 'Name its schema too, and put double quotes around a name with capitals.';
    END IF;
    RETURN (relation, parts[2], is_key);
END
$$;

CREATE FUNCTION snowflake_internal.convert_is_users(catalog regclass, id oid, schema oid) RETURNS boolean
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT schema::regnamespace::text !~ '^(pg_|information_schema$|snowflake_internal$)'
       AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, id, 'e'))
$$;

-- The serial and identity columns in primary keys. One that has the generator already keeps its
-- default, whichever shard that names, and counts as one of `also`.
CREATE FUNCTION snowflake_internal.convert_default_keys() RETURNS SETOF snowflake_internal.convert_name
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT c.oid::regclass, a.attname, a.attidentity <> '' OR call.function = 'nextval'::regproc
    FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey) AND a.attinhcount = 0,
         convert_default_call(c.oid, a.attnum) call
    WHERE k.contype = 'p' AND convert_is_users('pg_class', c.oid, c.relnamespace)
      AND (a.attidentity <> '' OR call.function = ANY ('nextval'::regproc::oid || generators()))
$$;

CREATE FUNCTION snowflake_internal.convert_names(keys text[], also text[], path text)
    RETURNS snowflake_internal.convert_name[] LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    count CONSTANT integer := coalesce(cardinality(keys), 0) + coalesce(cardinality(also), 0);
    own_path CONSTANT text := current_setting('search_path');
    schemas name[];
BEGIN
    IF count > 100000 THEN
        RAISE program_limit_exceeded USING MESSAGE = format('cannot convert %s columns in one call', count),
            HINT = 'Name at most 100000 columns, and convert the rest in another call.';
    END IF;
    PERFORM set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(true);
    PERFORM pg_catalog.set_config('search_path', own_path, true);
    RETURN ARRAY(
        SELECT ROW(n.relation, n.name, bool_or(n.is_key))::convert_name
        FROM (SELECT n.* FROM unnest(keys) label, convert_parse(label, true, schemas) n
              UNION ALL
              SELECT n.* FROM unnest(also) label, convert_parse(label, false, schemas) n
              UNION ALL
              SELECT * FROM convert_default_keys() WHERE keys IS NULL) n
        GROUP BY n.relation, n.name);
END
$$;

-- The first few of some names, and how many more there are.
CREATE FUNCTION snowflake_internal.convert_some(labels text[]) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT concat(array_to_string(s[1:3], ', '), ' and ' || nullif(greatest(cardinality(s) - 3, 0), 0) || ' more')
    FROM (SELECT ARRAY(SELECT DISTINCT l COLLATE "C" FROM unnest(labels) l ORDER BY 1)) sorted(s)
$$;
