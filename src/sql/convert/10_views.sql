-- The step functions return a null statement for what an object lacks, such as a comment. The
-- plan leaves those out.

CREATE FUNCTION @extschema@.snowflake_convert_comment(target text, note text) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN format('COMMENT ON %s IS %L', target, note);
COMMENT ON FUNCTION @extschema@.snowflake_convert_comment(text, text)
    IS 'internal: the statement that restores a comment';

CREATE FUNCTION @extschema@.snowflake_convert_role(role oid) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_role(oid) IS 'internal: a grantee''s name';

CREATE FUNCTION @extschema@.snowflake_convert_grants(relation regclass, column_name name,
        acl aclitem[])
    RETURNS TABLE (place integer, statement text) LANGUAGE sql STABLE PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT min(a.ordinality),
           format('GRANT %s ON %s TO %s%s',
                  string_agg(concat(a.privilege_type, ' (' || quote_ident(column_name) || ')'), ', '
                             ORDER BY a.ordinality),
                  relation, @extschema@.snowflake_convert_role(a.grantee),
                  CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END)
    FROM aclexplode(CASE WHEN cardinality(acl) > 0 THEN acl END) WITH ORDINALITY a
    GROUP BY a.grantee, a.is_grantable;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_grants(regclass, name, aclitem[])
    IS 'internal: the statements that restore the privileges on a relation or column';

-- pg_attver is the server's own, and belongs to the column that it was made for.
CREATE FUNCTION @extschema@.snowflake_convert_options(options text[]) RETURNS text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT '(' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
        FROM pg_options_to_table(options) WHERE option_name <> 'pg_attver');
COMMENT ON FUNCTION @extschema@.snowflake_convert_options(text[])
    IS 'internal: options as a WITH clause takes them';

CREATE FUNCTION @extschema@.snowflake_convert_view_steps(view regclass, depth integer)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH v AS (
        SELECT relkind, relname, relnamespace, relowner, relacl, reloptions, reltablespace,
               relispopulated, CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
        FROM pg_class WHERE oid = view
    ), -- What ALTER DEFAULT PRIVILEGES will put on the new view.
    unwanted AS (
        SELECT a.grantee FROM v, pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE d.defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
          AND d.defaclobjtype = 'r' AND d.defaclnamespace IN (0, v.relnamespace)
    ), acl AS (
        SELECT coalesce(relacl, acldefault('r', relowner)) AS items FROM v
        WHERE relacl IS NOT NULL OR EXISTS (TABLE unwanted)
    ), steps(phase, place, statement) AS (
        SELECT 'drop views', -depth, format('DROP %s %s', kind, view) FROM v
        UNION ALL
        SELECT 'views', 2 * depth,
               concat(format('CREATE %s %s.%I', kind, relnamespace::regnamespace, relname),
                      ' WITH ' || @extschema@.snowflake_convert_options(reloptions),
                      (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace
                       WHERE oid = reltablespace),
                      ' AS', rtrim(pg_get_viewdef(view), ';'),
                      CASE relkind WHEN 'm' THEN ' WITH NO DATA' END)
        FROM v
        UNION ALL
        SELECT 'views', 2 * depth + 1,
               format('ALTER %s %s OWNER TO %s', kind, view, relowner::regrole) FROM v
        UNION ALL
        SELECT 'grants', 0, format('REVOKE ALL ON %s FROM %s', view, (
            SELECT string_agg(name, ', ' ORDER BY name)
            FROM (TABLE unwanted UNION SELECT relowner FROM v) r(id),
                 @extschema@.snowflake_convert_role(r.id) name))
        FROM acl
        UNION ALL
        SELECT 'grants', g.place, g.statement
        FROM acl, @extschema@.snowflake_convert_grants(view, NULL::name, acl.items) g
        UNION ALL
        SELECT 'refresh', depth, format('REFRESH %s %s', kind, view) FROM v
        WHERE relkind = 'm' AND relispopulated
        UNION ALL
        SELECT 'analyze', 0, format('ANALYZE %s', view) FROM v WHERE relkind = 'm' AND relispopulated
        UNION ALL
        SELECT 'comments', 0, @extschema@.snowflake_convert_comment(
            format('%s %s', kind, view), obj_description(view, 'pg_class')) FROM v
        UNION ALL
        SELECT s.* FROM pg_attribute a, LATERAL (
            SELECT 'grants', g.place, g.statement
            FROM @extschema@.snowflake_convert_grants(view, a.attname, a.attacl) g
            UNION ALL
            SELECT 'attach', 0, format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', view,
                                       a.attname, pg_get_expr(adbin, adrelid))
            FROM pg_attrdef WHERE (adrelid, adnum) = (a.attrelid, a.attnum)
            UNION ALL
            SELECT 'comments', 0, @extschema@.snowflake_convert_comment(
                format('COLUMN %s.%I', view, a.attname), col_description(view, a.attnum))) s
        WHERE a.attrelid = view AND a.attnum > 0)
    SELECT phase, place, view::text, statement, ARRAY[view] FROM steps;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_view_steps(regclass, integer)
    IS 'internal: the steps that carry a view over';
