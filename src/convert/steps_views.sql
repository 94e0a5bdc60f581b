-- The steps that carry a view over, and the pieces that other steps share with them.

CREATE FUNCTION snowflake_internal.convert_comment(target text, note text, relation regclass)
    RETURNS snowflake_internal.convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN snowflake_internal.convert_step('comments'::snowflake_internal.convert_phase, 0,
                                       format('COMMENT ON %s IS %L', target, note), relation);

CREATE FUNCTION snowflake_internal.convert_role(role oid) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;

-- As WITH takes them. pg_attver is the server's own, and belongs to the column that it was made for.
CREATE FUNCTION snowflake_internal.convert_options(options text[]) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT '(' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
    FROM pg_options_to_table(options) WHERE option_name <> 'pg_attver'
$$;

CREATE FUNCTION snowflake_internal.convert_tablespace(relation regclass) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT format(' TABLESPACE %I', spcname) FROM pg_class c JOIN pg_tablespace s ON s.oid = c.reltablespace
    WHERE c.oid = relation
$$;

-- On the relation, or on one of its columns.
CREATE FUNCTION snowflake_internal.convert_grant_steps(relation regclass, column_name name, acl aclitem[])
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT 'grants'::convert_phase, min(a.ordinality)::integer,
           format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(a.privilege_type, ' (' || quote_ident(column_name) || ')'), ', '
                             ORDER BY a.ordinality),
                  relation, convert_role(a.grantee), CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END),
           ARRAY[relation]
    FROM aclexplode(nullif(acl, '{}')) WITH ORDINALITY a GROUP BY a.grantee, a.is_grantable;
END
$$;

CREATE FUNCTION snowflake_internal.convert_view_steps(view regclass, depth integer)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    v record;
    a record;
    target text;
    unwanted oid[];
BEGIN
    SELECT relkind, relnamespace, relowner, relacl, reloptions, relispopulated INTO v FROM pg_class WHERE oid = view;
    target := format('%s %s', CASE v.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END, view);
    RETURN NEXT convert_step('drop views', -depth, 'DROP ' || target, view);
    RETURN NEXT convert_step('views', 2 * depth, concat(
        'CREATE ', target, ' WITH ' || convert_options(v.reloptions), convert_tablespace(view),
        ' AS', rtrim(pg_get_viewdef(view), ';'), CASE v.relkind WHEN 'm' THEN ' WITH NO DATA' END), view);
    RETURN NEXT convert_step('views', 2 * depth + 1, format('ALTER %s OWNER TO %s', target, v.relowner::regrole), view);
    RETURN NEXT convert_comment(target, obj_description(view, 'pg_class'), view);
    IF v.relkind = 'm' AND v.relispopulated THEN
        RETURN NEXT convert_step('refresh', depth, 'REFRESH ' || target, view);
        RETURN NEXT convert_step('analyze', 0, format('ANALYZE %s', view), view);
    END IF;

    -- Those to whom ALTER DEFAULT PRIVILEGES will grant the new view.
    unwanted := ARRAY(SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)
                      WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'r'
                        AND defaclnamespace IN (0, v.relnamespace));
    IF v.relacl IS NOT NULL OR unwanted <> '{}' THEN
        RETURN NEXT convert_step('grants', 0, format('REVOKE ALL ON %s FROM %s', view,
            (SELECT string_agg(DISTINCT convert_role(r), ', ') FROM unnest(unwanted || v.relowner) r)), view);
        RETURN QUERY SELECT * FROM convert_grant_steps(view, NULL, coalesce(v.relacl, acldefault('r', v.relowner)));
    END IF;

    FOR a IN SELECT attname, attnum, attacl FROM pg_attribute WHERE attrelid = view AND attnum > 0 LOOP
        RETURN QUERY SELECT * FROM convert_grant_steps(view, a.attname, a.attacl) WHERE a.attacl IS NOT NULL;
        RETURN NEXT convert_step('attach', 0, format('ALTER %s ALTER COLUMN %I SET DEFAULT ', target, a.attname)
            || (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (view, a.attnum)), view);
        RETURN NEXT convert_comment(format('COLUMN %s.%I', view, a.attname), col_description(view, a.attnum), view);
    END LOOP;
END
$$;
