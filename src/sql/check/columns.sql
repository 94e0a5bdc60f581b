-- The columns that take IDs, and what is wrong with them.

-- The largest ID that a narrow type holds exactly, or else NULL.
CREATE FUNCTION snowflake_internal.type_limit(type_id oid, type_modifier integer) RETURNS numeric
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH RECURSIVE base(id, modifier) AS (
        VALUES (type_id, type_modifier)
        UNION ALL
        SELECT t.typbasetype, t.typtypmod FROM base JOIN pg_type t ON t.oid = id AND typtype = 'd')
    SELECT min(CASE
        WHEN id = 'smallint'::regtype THEN 32767
        WHEN id = 'integer'::regtype THEN 2147483647
        WHEN id = 'real'::regtype THEN 2.0 ^ 24
        WHEN id = 'double precision'::regtype THEN 2.0 ^ 53
        WHEN modifier < 0 THEN NULL
        WHEN id = 'numeric'::regtype THEN 10.0 ^ (((modifier - 4) >> 16) - ((modifier - 4) & 1023)) - 1
        WHEN id IN ('varchar'::regtype, 'bpchar'::regtype) THEN 10.0 ^ least(modifier - 4, 19) - 1
    END) FROM base
$$;

-- The column defaults and domains that call the generator, and pass the ID to no other function.
CREATE FUNCTION snowflake_internal.id_defaults() RETURNS TABLE (catalog oid, object oid)
    LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT d.classid, d.objid
    FROM pg_depend d
    WHERE d.refclassid = 'pg_proc'::regclass
      AND d.classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
    GROUP BY 1, 2
    HAVING bool_and(d.refobjid = ANY ((SELECT generators())::oid[]))
$$;

-- Those of them, on a table's column or a domain, that have arguments, and which are constants.
CREATE FUNCTION snowflake_internal.check_constants()
    RETURNS TABLE (table_id oid, label text, shard bigint, layout text)
    LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT table_id, label,
           substring(call FROM '^(?:shard => )?[('']*(-?\d{1,18})(?:[)'']|::\w+)*(?:,|\)$)')::bigint,
           substring(call FROM '''(time=[^'']*)''')
    FROM id_defaults(), LATERAL (
        SELECT adrelid, adbin, format('%s.%I', adrelid::regclass,
            (SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (adrelid, adnum)))
        FROM pg_attrdef WHERE catalog = 'pg_attrdef'::regclass AND oid = object
        UNION ALL
        SELECT NULL, typdefaultbin, oid::regtype::text
        FROM pg_type WHERE catalog = 'pg_type'::regclass AND oid = object
        OFFSET 0) found(table_id, tree, label),
    LATERAL (
        -- Only a call that is the whole default: one inside a CASE may never run.
        SELECT regexp_replace(substring(pg_get_expr(tree, 0::oid)
                                        FROM '\.snowflake_(?:nextval|id)\((.+\))$'),
                              '^(layout => .*), (shard => .*)\)$', '\2, \1)')
        WHERE starts_with(tree::text, '{FUNCEXPR') OFFSET 0) arguments(call)
    WHERE call IS NOT NULL
$$;

-- The columns that take IDs: from a default, through foreign keys to any depth, and through
-- inheritance both ways. Each is visited once. OFFSET 0 and the settings keep every step an index
-- look-up, whatever the catalog's statistics say.
CREATE FUNCTION snowflake_internal.id_columns(follows_references boolean DEFAULT true)
    RETURNS TABLE (table_id oid, column_name name, type_id oid, type_modifier integer)
    LANGUAGE sql STABLE PARALLEL SAFE SET enable_seqscan = off SET jit = off
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH RECURSIVE defaults AS (
        SELECT catalog, object FROM id_defaults()
    ), keys(table_id, number) AS (
        SELECT key.adrelid, key.adnum
        FROM defaults, LATERAL (
            SELECT adrelid, adnum FROM pg_attrdef
            WHERE catalog = 'pg_attrdef'::regclass AND oid = object
            UNION ALL
            SELECT objid, objsubid::smallint FROM pg_depend
            WHERE catalog = 'pg_type'::regclass AND (refclassid, refobjid) = (catalog, object)
              AND classid = 'pg_class'::regclass
              AND (SELECT relkind IN ('r', 'p', 'f') FROM pg_class WHERE oid = objid)
              AND (SELECT NOT atthasdef FROM pg_attribute
                   WHERE (attrelid, attnum) = (objid, objsubid::smallint))
            OFFSET 0) key
    ), linked(table_id, number, column_name, type_id, type_modifier) AS (
        SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod
        FROM keys, LATERAL (
            SELECT attrelid, attnum, attname, atttypid, atttypmod FROM pg_attribute
            WHERE (attrelid, attnum) = (table_id, number) OFFSET 0) a
        UNION
        SELECT next.attrelid, next.attnum, next.attname, next.atttypid, next.atttypmod
        FROM linked, LATERAL (
            -- pg_constraint has no index on the table that is referenced, but pg_depend does.
            SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod
            FROM pg_depend d, LATERAL (
                SELECT conrelid, conkey[array_position(confkey, number)] AS referencing
                FROM pg_constraint WHERE oid = d.objid AND confrelid = table_id OFFSET 0) c,
            LATERAL (
                SELECT attrelid, attnum, attname, atttypid, atttypmod FROM pg_attribute
                WHERE (attrelid, attnum) = (conrelid, referencing) OFFSET 0) a
            WHERE (d.refclassid, d.refobjid, d.refobjsubid)
                  = ('pg_class'::regclass::oid, table_id, number::integer)
              AND follows_references
              AND d.classid::bigint = 'pg_constraint'::regclass::bigint -- not by its index
            UNION ALL
            SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod
            FROM (SELECT inhrelid FROM pg_inherits WHERE inhparent = table_id
                  UNION ALL
                  SELECT inhparent FROM pg_inherits WHERE inhrelid = table_id) kin(id),
            LATERAL (
                SELECT attrelid, attnum, attname, atttypid, atttypmod FROM pg_attribute
                WHERE (attrelid, attname) = (kin.id, column_name) OFFSET 0) a
            OFFSET 0) next)
    SELECT table_id, column_name, type_id, type_modifier FROM linked
$$;

CREATE FUNCTION snowflake_internal.columns_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH constants AS (
        SELECT shard, layout, array_agg(label) AS labels FROM check_constants() GROUP BY 1, 2
    ), faults(fault, label) AS (
        SELECT 'too narrow for an ID', label
        FROM (SELECT type_id, type_modifier, array_agg(table_id) AS tables,
                     array_agg(column_name) AS columns
              FROM id_columns() GROUP BY 1, 2 OFFSET 0) by_type,
             unnest(tables, columns) narrow(table_id, column_name),
             format('%s.%I (%s)', table_id::regclass, column_name,
                    format_type(type_id, type_modifier)) label
        WHERE type_limit(type_id, type_modifier) < first_id('infinity')
        UNION ALL
        SELECT format('a default names shard %s, which is not this server''s', shard), unnest(labels)
        FROM constants WHERE NOT check_shard(shard)
        UNION ALL
        SELECT 'a default names another layout than the database''s', unnest(labels)
        FROM constants WHERE layout <> current_layout())
    SELECT 'columns', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce(string_agg(format('%s: %s', fault, labels), '; ' ORDER BY fault),
                    'no column that takes IDs is too narrow')
    FROM (SELECT fault, string_agg(label, ', ' ORDER BY label) AS labels FROM faults GROUP BY 1) f
$$;
