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

-- The defaults of columns and domains that call the generator, and pass the ID to no other function.
CREATE FUNCTION snowflake_internal.id_defaults()
    RETURNS TABLE (table_id oid, number smallint, domain_id oid, tree pg_node_tree)
    LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH calling AS (
        SELECT classid, objid FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND classid IN ('pg_attrdef'::regclass, 'pg_type'::regclass)
        GROUP BY 1, 2 HAVING bool_and(refobjid = ANY ((SELECT generators() || shard_picker())::oid[]))
                         AND bool_or(refobjid <> (SELECT shard_picker())))
    SELECT adrelid, adnum, NULL, adbin FROM pg_attrdef
    WHERE oid = ANY (ARRAY(SELECT objid FROM calling WHERE classid = 'pg_attrdef'::regclass))
    UNION ALL
    SELECT NULL, NULL, oid, typdefaultbin FROM pg_type
    WHERE oid = ANY (ARRAY(SELECT objid FROM calling WHERE classid = 'pg_type'::regclass))
$$;

CREATE FUNCTION snowflake_internal.default_label(table_id oid, number smallint, domain_id oid) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN coalesce(domain_id::regtype::text, (SELECT format('%s.%I', attrelid::regclass, attname)
                                               FROM pg_attribute WHERE (attrelid, attnum) = (table_id, number)));
END
$$;

-- The shard and the layout that each of them names. Only a call that is the whole default counts:
-- one inside a CASE may never run.
CREATE FUNCTION snowflake_internal.check_constants()
    RETURNS TABLE (table_id oid, number smallint, domain_id oid, shard bigint, layout text)
    LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT table_id, number, domain_id, shard, layout FROM id_defaults(), default_constants(tree) WHERE is_call
$$;

-- The keys that the triggers of snowflake_colocate() make, and their parent columns.
CREATE FUNCTION snowflake_internal.colocated_columns()
    RETURNS TABLE (table_id oid, key_number smallint, parent_number smallint, is_whole boolean)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT tgrelid, max(tgattr[0]), max(tgattr[1]), count(*) FILTER (WHERE tgenabled <> 'D') = 2
    FROM depending_on('pg_proc', 'snowflake_internal.colocate_key()'::regprocedure) JOIN pg_trigger t ON t.oid = id
    WHERE catalog = 'pg_trigger'::regclass GROUP BY 1 HAVING max(tgattr[1]) IS NOT NULL
$$;

-- The columns that take IDs: those with such a default or trigger, and all that are linked to them.
CREATE FUNCTION snowflake_internal.id_columns(follows_references boolean DEFAULT true)
    RETURNS TABLE (table_id oid, column_name name, type_id oid, type_modifier integer)
    LANGUAGE sql STABLE PARALLEL SAFE SET jit = off
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH defaults AS (
        SELECT table_id, number, domain_id FROM id_defaults()
    ), keys AS (
        SELECT table_id, number FROM defaults WHERE table_id IS NOT NULL
        UNION ALL
        SELECT table_id, key_number FROM colocated_columns()
        UNION ALL
        SELECT id, part::smallint FROM defaults, depending_on('pg_type', domain_id)
        WHERE domain_id IS NOT NULL AND catalog = 'pg_class'::regclass
          AND (SELECT relkind IN ('r', 'p', 'f') FROM pg_class WHERE oid = id)
          AND (SELECT NOT atthasdef FROM pg_attribute WHERE (attrelid, attnum) = (id, part::smallint)))
    SELECT linked.* FROM (SELECT array_agg(table_id), array_agg(number) FROM keys) k(tables, numbers),
                         linked_columns(tables, numbers, follows_references) linked
$$;

CREATE FUNCTION snowflake_internal.columns_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH constants AS (
        SELECT shard, layout, array_agg(table_id) AS tables, array_agg(number) AS numbers,
               array_agg(domain_id) AS domains
        FROM check_constants() GROUP BY 1, 2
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
        SELECT format('a default names shard %s, which is not this server''s', shard),
               default_label(unnest(tables), unnest(numbers), unnest(domains))
        FROM constants WHERE NOT check_shard(shard)
        UNION ALL
        SELECT 'a default names another layout than the database''s',
               default_label(unnest(tables), unnest(numbers), unnest(domains))
        FROM constants WHERE layout <> current_layout())
    SELECT 'columns', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce(string_agg(format('%s: %s', fault, labels), '; ' ORDER BY fault)
                    || '. Widen those columns with snowflake_convert(), or correct those defaults.',
                    'no column that takes IDs is too narrow')
    FROM (SELECT fault, string_agg(label, ', ' ORDER BY label) AS labels FROM faults GROUP BY 1) f
$$;
