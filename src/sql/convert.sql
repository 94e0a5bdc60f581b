-- Converting a key.

-- Follows foreign keys to any depth, and inheritance both ways.
CREATE FUNCTION @extschema@.snowflake_narrow_columns(key_table oid, key_column name)
    RETURNS TABLE (relation regclass, number smallint)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE linked(table_id, column_name) AS (
        VALUES (key_table, key_column)
        UNION
        SELECT next.* FROM linked JOIN pg_attribute a ON (a.attrelid, a.attname) = (table_id,
        column_name),
        LATERAL (
            SELECT r.attrelid, r.attname
            FROM pg_constraint c JOIN pg_attribute r
              ON (r.attrelid, r.attnum) = (c.conrelid, c.conkey[array_position(c.confkey,
        a.attnum)])
            WHERE c.contype = 'f' AND c.confrelid = table_id
            UNION ALL
            SELECT inhrelid, column_name FROM pg_inherits WHERE inhparent = table_id
            UNION ALL
            SELECT inhparent, column_name FROM pg_inherits WHERE inhrelid = table_id) next)
    SELECT a.attrelid, a.attnum
    FROM linked JOIN pg_attribute a ON (a.attrelid, a.attname) = (table_id, column_name)
    WHERE @extschema@.snowflake_type_limit(a.atttypid,
        a.atttypmod) < @extschema@.snowflake_first_id('infinity');
END;
COMMENT ON FUNCTION @extschema@.snowflake_narrow_columns(oid, name)
    IS 'internal: of a key and the columns that reference it, those too narrow for an ID';

CREATE FUNCTION @extschema@.snowflake_convert_views(key_table oid, key_column name)
    RETURNS TABLE (view regclass, depth integer)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH RECURSIVE reads AS (
        SELECT r.ev_class AS reader, coalesce(e.typrelid, t.typrelid, d.refobjid) AS source,
               d.refobjsubid
        FROM pg_rewrite r
        JOIN pg_class c ON c.oid = r.ev_class AND c.relkind IN ('v', 'm')
        JOIN pg_depend d ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
        LEFT JOIN pg_type t ON (d.refclassid, d.refobjid) = ('pg_type'::regclass, t.oid)
        LEFT JOIN pg_type e ON e.oid = t.typelem
        WHERE d.refclassid IN ('pg_class'::regclass, 'pg_type'::regclass)
    ), dependent(id, level) AS (
        SELECT reader, 1
        FROM reads JOIN @extschema@.snowflake_narrow_columns(key_table, key_column)
          ON (source, refobjsubid) = (relation, number)
        UNION
        -- The limit ends a cycle, which rules can make.
        SELECT reader, level + 1 FROM dependent JOIN reads ON source = id AND reader <> id
        WHERE level < 1000)
    SELECT id, max(level) FROM dependent GROUP BY id;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_views(oid, name)
    IS 'internal: the views that widening a key has to make anew';

CREATE FUNCTION @extschema@.snowflake_convert_obstacles(key_table oid, key_column name)
    RETURNS TABLE (code text, object text, reason text, way_forward text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    WITH narrow AS (
        SELECT a.*, pg_describe_object('pg_class'::regclass, attrelid, attnum) AS label
        FROM @extschema@.snowflake_narrow_columns(key_table, key_column) n
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (n.relation, n.number)
    ), views AS (
        SELECT view::oid FROM @extschema@.snowflake_convert_views(key_table, key_column)
    ), touched AS (
        SELECT c.*, pg_describe_object('pg_class'::regclass, c.oid, 0) AS label,
               c.oid IN (TABLE views) AS is_view
        FROM pg_class c WHERE c.oid IN (SELECT attrelid FROM narrow UNION TABLE views)
    ), dependents AS (
        SELECT d.*, n.label, n.attnum
        FROM narrow n JOIN pg_depend d
          ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
        UNION ALL
        SELECT d.*, v.label, 0
        FROM touched v JOIN pg_type t ON t.oid = v.reltype JOIN pg_depend d
          ON (d.refclassid, d.refobjid) IN (('pg_class'::regclass, v.oid),
                 ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray))
        WHERE v.is_view
        UNION ALL
        -- Dropping an identity drops its sequence.
        SELECT d.*, 'the sequence of an identity column', 0
        FROM pg_attribute k
        JOIN pg_depend s ON (s.classid, s.refclassid, s.refobjid, s.refobjsubid, s.deptype)
             = ('pg_class'::regclass, 'pg_class'::regclass, k.attrelid, k.attnum, 'i')
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = (s.classid, s.objid)
        WHERE (k.attrelid, k.attname) = (key_table, key_column))
    SELECT '42501', label, format('is owned by %s', relowner::regrole),
           'Run the conversion as a role that has the rights of every owner.'
    FROM touched WHERE NOT pg_has_role(relowner, 'USAGE')
    UNION ALL
    SELECT '0A000', label, 'is a partition key, whose type cannot change',
           'Create a table with a bigint key and the same partitions, and copy the rows into it.'
    FROM narrow JOIN pg_depend d ON (d.classid, d.objid, d.objsubid, d.refobjid, d.deptype)
         = ('pg_class'::regclass, attrelid, attnum, attrelid, 'i')
    UNION ALL
    SELECT '0A000', label, format('has type %s', format_type(atttypid, atttypmod)),
           'Change its type to bigint first.'
    FROM narrow WHERE atttypid NOT IN ('smallint'::regtype, 'integer'::regtype)
    UNION ALL
    SELECT '0A000', label, 'is inherited from more than one table',
           'Detach it with ALTER TABLE ... NO INHERIT, widen it, and attach it again afterwards.'
    FROM narrow WHERE attinhcount > 1
    UNION ALL
    SELECT '0A000', label, 'takes its column types from elsewhere',
           'Change the type in its composite type or on its foreign server, and then here.'
    FROM touched WHERE relkind = 'f' OR reloftype <> 0
    UNION ALL
    SELECT '0A000', label, 'has a security label or belongs to an extension',
           'Drop it, convert, and create it again.'
    FROM touched v
    WHERE is_view AND (
        EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass, v.oid))
        OR EXISTS (SELECT FROM pg_depend
                   WHERE (classid, objid, deptype) = ('pg_class'::regclass, v.oid, 'e')))
    UNION ALL
    SELECT '0A000', pg_describe_object('pg_class'::regclass, a.attrelid, a.attnum),
           format('stores rows of %s', c.label), 'Change its type, convert, and change it back.'
    FROM touched c JOIN pg_type t ON t.oid = c.reltype
    JOIN pg_attribute a ON a.atttypid IN (t.oid, t.typarray) AND NOT a.attisdropped
    JOIN pg_class holder ON holder.oid = a.attrelid AND holder.relkind IN ('r', 'p', 'm')
    WHERE holder.oid NOT IN (TABLE views)
    UNION ALL
    -- Whatever neither ALTER TABLE nor snowflake_convert_view_ddl carries over.
    SELECT '0A000', pg_describe_object(classid, objid, objsubid), format('depends on %s', label),
           'Drop it, convert, and create it again, all in one transaction.'
    FROM dependents d
    WHERE deptype <> 'i' AND NOT CASE classid
        WHEN 'pg_constraint'::regclass THEN attnum > 0
        WHEN 'pg_statistic_ext'::regclass THEN attnum > 0
        WHEN 'pg_class'::regclass THEN objid IN (TABLE views)
             OR (SELECT relkind IN ('i', 'I', 'S') FROM pg_class WHERE oid = objid)
        WHEN 'pg_attrdef'::regclass THEN deptype = 'a'
        WHEN 'pg_rewrite'::regclass THEN
             (SELECT ev_class FROM pg_rewrite WHERE oid = objid) IN (TABLE views)
        WHEN 'pg_trigger'::regclass THEN
             (SELECT tgrelid FROM pg_trigger WHERE oid = objid) IN (TABLE views)
        ELSE false END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_obstacles(oid, name)
    IS 'internal: what stands in the way of converting a key';

-- Step 1 creates the view. Step 2 is what may need the other views to exist.
CREATE FUNCTION @extschema@.snowflake_convert_view_ddl(view regclass)
    RETURNS TABLE (step integer, place bigint, statement text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    WITH v AS (
        SELECT *, CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
        FROM pg_class WHERE oid = view
    ), roles(id, name) AS (
        SELECT oid, quote_ident(rolname) FROM pg_roles UNION ALL SELECT 0, 'PUBLIC'
    ), -- What ALTER DEFAULT PRIVILEGES will put on the new view.
    unwanted AS (
        SELECT a.grantee FROM v, pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE d.defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
          AND d.defaclobjtype = 'r' AND d.defaclnamespace IN (0, v.relnamespace)
    ), acls(column_list, acl) AS (
        SELECT '', coalesce(relacl, acldefault('r', relowner)) FROM v
        WHERE relacl IS NOT NULL OR EXISTS (TABLE unwanted)
        UNION ALL
        SELECT format(' (%I)', attname), attacl FROM pg_attribute
        WHERE attrelid = view AND cardinality(attacl) > 0
    ), comments(target, note) AS (
        SELECT format('%s %s', kind, view), obj_description(view, 'pg_class') FROM v
        UNION ALL
        SELECT format('COLUMN %s.%I', view, attname), col_description(view, attnum)
        FROM pg_attribute WHERE attrelid = view AND attnum > 0
        UNION ALL
        SELECT format('INDEX %s', indexrelid::regclass), obj_description(indexrelid, 'pg_class')
        FROM pg_index WHERE indrelid = view
        UNION ALL
        SELECT format('TRIGGER %I ON %s', tgname, view), obj_description(oid, 'pg_trigger')
        FROM pg_trigger WHERE tgrelid = view
        UNION ALL
        SELECT format('RULE %I ON %s', rulename, view), obj_description(oid, 'pg_rewrite')
        FROM pg_rewrite WHERE ev_class = view)
    SELECT 1, 1, concat('CREATE ', kind, ' ', view,
               (SELECT format(' WITH (%s)',
                              string_agg(format('%I = %L', option_name, option_value), ', '))
                FROM pg_options_to_table(reloptions) HAVING count(*) > 0),
               (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace
                WHERE oid = reltablespace),
               ' AS', rtrim(pg_get_viewdef(view), ';'),
               CASE relkind WHEN 'm' THEN ' WITH NO DATA' END)
    FROM v
    UNION ALL
    SELECT 1, 2, format('ALTER %s %s OWNER TO %s', kind, view, relowner::regrole) FROM v
    UNION ALL
    SELECT 1, 3, format('REVOKE ALL ON %s FROM %s', view, string_agg(name, ', ' ORDER BY name))
    FROM roles WHERE id IN (TABLE unwanted UNION SELECT relowner FROM v)
    HAVING EXISTS (SELECT FROM acls WHERE column_list = '')
    UNION ALL
    SELECT 1, 3 + min(a.ordinality),
           format('GRANT %s ON %s TO %s%s',
                  string_agg(a.privilege_type || column_list, ', ' ORDER BY a.ordinality), view,
                  r.name, CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
    FROM acls CROSS JOIN aclexplode(acl) WITH ORDINALITY a JOIN roles r ON r.id = a.grantee
    GROUP BY column_list, r.name, a.is_grantable
    UNION ALL
    SELECT 2, 1, format('REFRESH %s %s', kind, view) FROM v WHERE relkind = 'm' AND relispopulated
    UNION ALL
    SELECT 2, 2, pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = view
    UNION ALL
    SELECT 2, 2, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = view
    UNION ALL
    SELECT 2, 2, rtrim(pg_get_ruledef(oid), ';') FROM pg_rewrite
    WHERE ev_class = view AND rulename <> '_RETURN'
    UNION ALL
    SELECT 2, 2, format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', view, attname,
                        pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid = view
    UNION ALL
    SELECT 2, 3, format('COMMENT ON %s IS %L', target, note) FROM comments WHERE note IS NOT NULL
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_view_ddl(regclass)
    IS 'internal: the statements that make a view anew';

-- Returns the statement, if one is needed, after which new IDs are above the rows' keys.
CREATE FUNCTION @extschema@.snowflake_convert_clearance(key_table regclass, key_column name)
    RETURNS text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET row_security = off
AS $$
DECLARE
    largest bigint;
    made_at timestamptz;
    recent CONSTANT bigint := @extschema@.snowflake_first_id(now() - interval '1 hour');
BEGIN
    PERFORM FROM pg_attribute WHERE (attrelid, attname) = (key_table, key_column)
        AND @extschema@.snowflake_type_limit(atttypid, atttypmod) < recent;
    IF FOUND THEN
        RETURN NULL;
    END IF;
    EXECUTE format('SELECT max(%I) FROM %s', key_column, key_table) INTO largest;
    IF largest IS NULL OR largest < recent THEN
        RETURN NULL;
    END IF;
    IF largest >= @extschema@.snowflake_first_id(clock_timestamp() + interval '1 hour') THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert %s.%I: its largest value, %s, is above the IDs that '
                             'this layout will make in the next hour',
                             key_table, key_column, largest),
            HINT = 'If the values are Snowflake IDs, set their layout first. For Instagram''s '
                   'function, that is snowflake_set_layout(''instagram'').';
    END IF;

    made_at := @extschema@.snowflake_timestamp(largest);
    IF has_function_privilege('@extschema@.snowflake_advance(bigint)', 'EXECUTE') THEN
        RETURN format('SELECT %s.snowflake_advance(%s)', '@extschema@', largest);
    ELSIF made_at > clock_timestamp() + interval '1 second' THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('cannot convert %s.%I: its largest value, %s, is from %s, which is '
                             'ahead of the clock', key_table, key_column, largest, made_at),
            HINT = 'Wait until then, or run the conversion with EXECUTE on snowflake_advance().';
    END IF;
    RETURN format('SELECT pg_catalog.pg_sleep_until(%L)', @extschema@.snowflake_timestamp(
        @extschema@.snowflake_first_id(made_at + interval '1 ms')));
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_clearance(regclass, name)
    IS 'internal: part of snowflake_convert';

CREATE FUNCTION @extschema@.snowflake_convert_plan(key_table regclass, key_column name,
        shard bigint)
    RETURNS TABLE (statement text, rewrites_table boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    generator CONSTANT text := format('%s.snowflake_nextval', '@extschema@');
    new_default CONSTANT text := format('%s(%s)', generator, '(' || shard || ')::bigint');
    needs_default boolean;
    obstacle record;
    clearance text;
BEGIN
    SELECT * INTO obstacle FROM @extschema@.snowflake_convert_obstacles(key_table, key_column);
    IF FOUND THEN
        RAISE USING ERRCODE = obstacle.code, HINT = obstacle.way_forward,
            MESSAGE = format('cannot convert %s.%I: %s %s', key_table, key_column, obstacle.object,
                             obstacle.reason);
    END IF;
    needs_default := NOT EXISTS (
        SELECT FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE (attrelid, attname) = (key_table, key_column)
          AND pg_get_expr(adbin, adrelid) = new_default);
    IF needs_default THEN
        clearance := @extschema@.snowflake_convert_clearance(key_table, key_column);
    END IF;

    RETURN QUERY
    WITH RECURSIVE views AS (
        SELECT * FROM @extschema@.snowflake_convert_views(key_table, key_column)
    ), family(member) AS (
        VALUES (key_table::oid)
        UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member
    ), steps(step, depth, place, ddl, rewrites) AS (
        SELECT 1, -depth, 0, format('DROP %sVIEW %s',
                                    CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, view), false
        FROM views JOIN pg_class ON oid = view
        UNION ALL
        -- From version 17, a partition's identity comes and goes with its parent's.
        SELECT 2, 0, 0, format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', member::regclass,
                               key_column), false
        FROM family JOIN pg_class ON oid = member
        JOIN pg_attribute ON (attrelid, attname) = (member, key_column)
        WHERE attidentity <> ''
          AND NOT (relispartition AND current_setting('server_version_num')::integer >= 170000)
        UNION ALL
        SELECT 3, (relation <> key_table)::integer, 0,
               format('ALTER TABLE %s %s', relation, string_agg(
                   format('ALTER COLUMN %I TYPE bigint', attname), ', ' ORDER BY attnum)), true
        FROM @extschema@.snowflake_narrow_columns(key_table, key_column)
        JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
        WHERE attinhcount = 0 GROUP BY relation
        UNION ALL
        SELECT 4, 0, 0, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', key_table,
                               key_column, new_default), false
        WHERE needs_default
        UNION ALL
        SELECT 4 + d.step, depth, d.place, d.statement, d.statement LIKE 'REFRESH %'
        FROM views, @extschema@.snowflake_convert_view_ddl(view) d
        UNION ALL
        -- Last, because snowflake_advance cannot be rolled back.
        SELECT 7, 0, 0, clearance, false WHERE clearance IS NOT NULL)
    SELECT ddl, rewrites FROM steps ORDER BY step, depth, place, ddl COLLATE "C";
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_plan(regclass, name, bigint)
    IS 'internal: part of snowflake_convert';

CREATE FUNCTION @extschema@.snowflake_convert(table_name regclass, column_name name,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    key record;
    cause text;
    shards CONSTANT bigint := least(
        (@extschema@.snowflake_layout_info(@extschema@.snowflake_current_layout())).shards, 65536);
BEGIN
    SELECT * INTO key FROM pg_class c
    LEFT JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.oid, column_name) AND a.attnum > 0
    WHERE c.oid = table_name;
    IF num_nulls(table_name, column_name, dry_run) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'table_name, column_name and dry_run cannot be null',
            HINT = 'Call it as snowflake_convert(''photos'', ''id'').';
    ELSIF NOT FOUND OR key.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', table_name),
            HINT = 'Name the table that holds the key.';
    ELSIF NOT pg_has_role(key.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', table_name),
            HINT = format('Run the conversion as %s.', key.relowner::regrole);
    ELSIF key.attnum IS NULL THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of table %s does not exist', column_name, table_name),
            HINT = 'Give the name in its own letter case, without double quotes.';
    ELSIF key.atttypid NOT IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot convert %s.%I: it has type %s', table_name, column_name,
                             format_type(key.atttypid, key.atttypmod)),
            HINT = 'Change its type to bigint first.';
    ELSIF key.attgenerated <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s.%I: it is a generated column', table_name,
                             column_name),
            HINT = 'Run ALTER TABLE ... DROP EXPRESSION on it first.';
    ELSIF key.attinhcount > 0 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot convert %s.%I: it is inherited', table_name, column_name),
            HINT = 'Convert the parent table.';
    ELSIF shard NOT BETWEEN 0 AND shards - 1 THEN
        RAISE numeric_value_out_of_range USING MESSAGE = format('shard %s is out of range', shard),
            HINT = format('Use a shard from 0 to %s.', shards - 1);
    END IF;

    IF dry_run THEN
        RETURN QUERY SELECT * FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard);
        RETURN;
    END IF;
    -- A refusal or a second run takes no lock. The plan that is run is made under it.
    PERFORM FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    EXECUTE format('LOCK TABLE %s', table_name);
    FOR statement, rewrites_table IN
        SELECT * FROM @extschema@.snowflake_convert_plan(table_name, column_name, shard)
    LOOP
        EXECUTE statement;
        RETURN NEXT;
    END LOOP;
EXCEPTION WHEN undefined_function OR datatype_mismatch THEN
    IF statement IS NULL THEN
        RAISE;
    END IF;
    GET STACKED DIAGNOSTICS cause = MESSAGE_TEXT;
    RAISE feature_not_supported USING
        MESSAGE = format('cannot convert %s.%I: %s', table_name, column_name, cause),
        DETAIL = format('This does not work with a bigint key: %s', statement),
        HINT = 'Nothing was changed. Make that object accept bigint, and convert again.';
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert(regclass, name, bigint, boolean)
    IS 'move a key to Snowflake IDs, and return the statements';
