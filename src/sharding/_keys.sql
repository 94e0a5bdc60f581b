-- The tables of a move. A key is the column whose shard decides where a table's rows live.

CREATE TYPE snowflake_internal.move_key AS (relation regclass, column_name name);

-- The table and its partitions, at any depth. Unlike pg_partition_tree, it takes no lock.
CREATE FUNCTION snowflake_internal.table_tree(root regclass)
    RETURNS TABLE (member regclass, kind "char")
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tree(id, kind) AS (
        SELECT oid, relkind FROM pg_class WHERE oid = root
        UNION ALL
        SELECT inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid)
        FROM tree JOIN pg_inherits ON inhparent = id WHERE kind = 'p')
    SELECT id::regclass, kind FROM tree
$$;

-- A partitioned table has its partitions' rows, and any other only its own.
CREATE FUNCTION snowflake_internal.rows_of(relation regclass) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat(CASE WHEN relkind <> 'p' THEN 'ONLY ' END, relation)
    FROM pg_class WHERE oid = relation
$$;

CREATE FUNCTION snowflake_internal.base_type(type_id oid) RETURNS regtype
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE types(id, base) AS (
        SELECT oid, typbasetype FROM pg_type WHERE oid = type_id
        UNION ALL
        SELECT oid, typbasetype FROM types JOIN pg_type ON oid = base)
    SELECT id::regtype FROM types WHERE base = 0
$$;

CREATE FUNCTION snowflake_internal.parse_key(label text, schemas name[])
    RETURNS snowflake_internal.move_key
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    key CONSTANT move_key := ROW(relation, name) FROM convert_parse(label, true, schemas);
    key_type CONSTANT regtype := base_type(atttypid) FROM pg_attribute
        WHERE (attrelid, attname) = (key.relation, key.column_name) AND attnum > 0;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = key.relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', key.relation),
            HINT = 'Name the table that holds the rows, on the server that holds them.';
    ELSIF key_type IS NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', key.column_name, key.relation),
            HINT = 'Write table.column, quoted as in SQL.';
    ELSIF key_type <> ALL ('{bigint,integer,smallint}'::regtype[]) THEN
        RAISE datatype_mismatch USING MESSAGE = format('key column %s has type %s, not an integer type', label, key_type),
            HINT = 'Name a column that holds IDs.';
    END IF;
    RETURN key;
END
$$;

-- The tables that a move must account for: all but temporary ones, and those of extensions.
CREATE FUNCTION snowflake_internal.user_tables() RETURNS SETOF pg_catalog.regclass
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT oid FROM pg_class c
    WHERE relkind IN ('r', 'p') AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$|snowflake_internal$)'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
      AND NOT (relname ^@ 'snowflake_'
               AND relnamespace = (SELECT extnamespace FROM pg_extension WHERE extname = 'snowflake'))
$$;

-- The tables that `stays` names.
CREATE FUNCTION snowflake_internal.staying_tables(labels text[], schemas name[]) RETURNS regclass[]
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    label text;
    tables regclass[] := '{}';
BEGIN
    FOREACH label IN ARRAY coalesce(labels, '{}') LOOP
        BEGIN
            tables := tables || (convert_parse(label || '.any', false, schemas)).relation;
        EXCEPTION WHEN invalid_parameter_value OR undefined_table THEN
            RAISE undefined_table USING MESSAGE = format('table %L in stays does not exist', label),
                HINT = 'Write table or schema.table, quoted as in SQL.';
        END;
    END LOOP;
    RETURN tables;
END
$$;

-- The labels, with each *.column and schema.*.column replaced by the tables that have that column.
-- A table that is named, in the labels or among those that stay, matches no star.
CREATE FUNCTION snowflake_internal.expand_stars(labels text[], schemas name[], stays regclass[])
    RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    star CONSTANT text := '^\s*(?:("(?:[^"]|"")+"|[^".]+)\s*\.\s*)?\*\s*\.\s*("(?:[^"]|"")+"|[^".]+)\s*$';
    expanded text[] := ARRAY(SELECT label FROM unnest(labels) label WHERE (label ~ star) IS NOT TRUE);
    named CONSTANT regclass[] := ARRAY(SELECT relation FROM unnest(expanded) l, parse_key(l, schemas));
    pattern text;
    matches text[];
BEGIN
    FOR pattern IN SELECT label FROM unnest(labels) label WHERE label ~ star LOOP
        SELECT array_agg(format('%s.%I', relation, attname)) FILTER (WHERE NOT EXISTS (
                   SELECT FROM table_tree(relation) WHERE member = ANY (named || stays))) || '{}'::text[]
        INTO matches
        FROM regexp_match(pattern, star) part, user_tables() relation
        JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_attribute ON attrelid = relation AND attnum > 0
        WHERE NOT relispartition AND attname = (parse_ident(part[2]))[1]
          AND (part[1] IS NULL OR nspname = (parse_ident(part[1]))[1])
        HAVING count(*) > 0;
        IF NOT FOUND THEN
            RAISE undefined_column USING MESSAGE = format('no table matches %L', pattern),
                HINT = 'Write *.column or schema.*.column, quoted as in SQL.';
        END IF;
        expanded := expanded || matches;
    END LOOP;
    RETURN expanded;
END
$$;

-- Heirs get no triggers from their parent, so they are keys of their own. No two keys share a row.
CREATE FUNCTION snowflake_internal.move_keys(labels text[], schemas name[], stays regclass[])
    RETURNS snowflake_internal.move_key[]
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    keys move_key[];
    culprit regclass;
BEGIN
    labels := expand_stars(labels, schemas, stays);
    IF coalesce(cardinality(labels), 0) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'keys must name at least one column',
            HINT = 'Write a list such as ''{users.id, photos.user_id}''.';
    END IF;
    WITH RECURSIVE named(relation, column_name) AS (
        SELECT key.* FROM unnest(labels) label, parse_key(label, schemas) key
        UNION
        SELECT c.oid::regclass, column_name
        FROM named JOIN pg_inherits ON inhparent = relation JOIN pg_class c ON c.oid = inhrelid
        WHERE NOT c.relispartition AND c.relkind = 'r'
    ), members AS (
        SELECT relation, column_name, member FROM named, table_tree(relation))
    SELECT ARRAY(SELECT ROW(relation, column_name)::move_key FROM named
                 WHERE relation NOT IN (SELECT member FROM members WHERE member <> relation)
                 ORDER BY relation::text COLLATE "C"),
           (SELECT member FROM members GROUP BY 1 HAVING count(DISTINCT column_name) > 1 LIMIT 1)
    INTO keys, culprit;
    IF culprit IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keys names two columns of %s', culprit),
            HINT = 'Name the one column whose shard decides where a row lives.';
    END IF;
    SELECT member INTO culprit FROM unnest(keys), table_tree(relation) WHERE member = ANY (stays);
    IF FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s is in both keys and stays', culprit),
            HINT = 'Take it out of one of them. A table moves with its partitions and heirs.';
    END IF;
    RETURN keys;
END
$$;

CREATE FUNCTION snowflake_internal.move_keys(labels text[], schemas name[])
    RETURNS snowflake_internal.move_key[] LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS $$ SELECT move_keys(labels, schemas, '{}') $$;

CREATE FUNCTION snowflake_internal.key_labels(keys snowflake_internal.move_key[]) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(format('%s.%I', relation, column_name)) FROM unnest(keys)
$$;

-- The tables in which this server stores those rows. A foreign partition's are another server's.
CREATE FUNCTION snowflake_internal.move_leaves(keys snowflake_internal.move_key[])
    RETURNS TABLE (leaf regclass, column_name name, relation regclass)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT member, column_name, relation FROM unnest(keys), table_tree(relation) WHERE kind = 'r'
$$;

-- The condition that a row of any table, under that alias, moves. NULL if none can.
CREATE FUNCTION snowflake_internal.moving_filter(table_id regclass, alias text,
        shards int4multirange, keys snowflake_internal.move_key[])
    RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT '(' || string_agg(format('%s.tableoid = ANY (%L) AND %s', alias, leaves,
                                    shard_filter(format('%s.%I', alias, column_name), shards)),
                             ' OR ') || ')'
    FROM (SELECT column_name, array_agg(leaf::oid) AS leaves FROM move_leaves(keys)
          WHERE leaf IN (SELECT member FROM table_tree(table_id)) GROUP BY 1) by_column
$$;

-- The foreign keys that can tie a row that moves to one that stays. `pairs` is the FROM clause
-- of the child, c, and the parent, p. `dangles` is the condition that c has no parent. A foreign key
-- from key to key cannot, and is left out.
CREATE FUNCTION snowflake_internal.move_links(shards int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS TABLE (link name, child regclass, parent regclass, pairs text, child_moves text,
                   parent_moves text, dangles text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    WITH RECURSIVE leaves AS (
        SELECT * FROM move_leaves(keys)
    ), kin(id) AS (
        SELECT leaf::oid FROM leaves
        UNION
        SELECT inhparent FROM kin JOIN pg_inherits ON inhrelid = id)
    SELECT conname, conrelid::regclass, confrelid::regclass,
           format('%s c JOIN %s p ON %s', rows_of(conrelid), rows_of(confrelid), condition),
           moving_filter(conrelid, 'c', shards, keys), moving_filter(confrelid, 'p', shards, keys),
           format('%s AND NOT EXISTS (SELECT FROM %s p WHERE %s)', is_set, rows_of(confrelid), condition)
    FROM pg_constraint, LATERAL (
        SELECT string_agg(format('p.%I OPERATOR(%s.%s) c.%I', p.attname, o.oprnamespace::regnamespace,
                                 o.oprname, c.attname), ' AND ') AS condition,
               string_agg(format('c.%I IS NOT NULL', c.attname), ' AND ') AS is_set,
               bool_or(NOT EXISTS (
                   SELECT FROM (VALUES (conrelid, c.attname), (confrelid, p.attname)) side(id, key),
                               table_tree(id)
                   WHERE kind = 'r' AND (member, key) NOT IN (SELECT leaf, column_name FROM leaves)
               )) AS joins_keys
        FROM unnest(conkey, confkey, conpfeqop) pair(child_number, parent_number, equality)
        JOIN pg_attribute c ON (c.attrelid, c.attnum) = (conrelid, child_number)
        JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, parent_number)
        JOIN pg_operator o ON o.oid = equality) columns
    WHERE contype = 'f' AND conparentid = 0 AND NOT joins_keys
      AND (conrelid IN (TABLE kin) OR confrelid IN (TABLE kin))
$$;

-- With row security off, a policy that would hide rows is an error.
CREATE FUNCTION snowflake_internal.has_rows(source text, condition text) RETURNS boolean
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    is_found boolean;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %s)', source, condition) INTO is_found;
    RETURN is_found;
END
$$;

-- One of the tables that has a row of the shards, or NULL.
CREATE FUNCTION snowflake_internal.table_with_rows(shards int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS regclass LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT leaf FROM move_leaves(keys)
    WHERE has_rows(rows_of(leaf), shard_filter(format('%I', column_name), shards)) LIMIT 1
$$;

-- An older snapshot would miss a seal, a partition or a row that has come since.
CREATE FUNCTION snowflake_internal.require_read_committed() RETURNS void
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') NOT LIKE 'read %' THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot seal or move shards at an isolation level above READ COMMITTED',
            HINT = 'Run SET default_transaction_isolation = ''read committed'' first.';
    END IF;
END
$$;
