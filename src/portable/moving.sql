-- What to_extension.sql and to_portable.sql share. Both editions have the same names, so what uses
-- one is moved to the other by being parsed again. The old edition is then dropped without CASCADE:
-- if anything still needs it, that is an error which names it, and nothing has changed.

-- A wait for a lock holds up the application. It ends before a deadlock could choose a victim.
SET LOCAL lock_timeout = '500ms';
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL client_min_messages = warning;
SET LOCAL datestyle = 'ISO';

-- The old edition waits here. That this schema exists also lets the two be installed side by side.
CREATE SCHEMA snowflake_leaving;
CREATE TEMP TABLE leaving (catalog regclass, id oid) ON COMMIT DROP;
CREATE TEMP TABLE steps (phase integer, statement text) ON COMMIT DROP;

CREATE FUNCTION pg_temp.refuse(problem text, remedy text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = problem, HINT = remedy;
END $$;

-- The objects of a catalog that use the old edition, and are not part of it.
CREATE FUNCTION pg_temp.users(regclass) RETURNS SETOF oid LANGUAGE sql AS $$
    SELECT objid FROM pg_depend
    WHERE classid = $1 AND deptype = 'n' AND (refclassid, refobjid) IN (TABLE leaving)
    EXCEPT SELECT id FROM leaving WHERE catalog = $1
$$;

CREATE FUNCTION pg_temp.index_steps() RETURNS SETOF steps LANGUAGE sql AS $$
    SELECT phase, statement
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid, LATERAL (VALUES
        (1, CASE WHEN NOT relispartition THEN format('DROP INDEX %s', c.oid::regclass) END),
        (2, format('SET LOCAL default_tablespace = %L; %s; COMMENT ON INDEX %s IS %L',
                   coalesce((SELECT spcname FROM pg_tablespace WHERE oid = reltablespace), ''),
                   pg_get_indexdef(c.oid), c.oid::regclass, obj_description(c.oid, 'pg_class'))),
        (3, (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, c.oid::regclass)
             FROM pg_inherits WHERE inhrelid = c.oid)),
        (3, CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END)
    ) step(phase, statement)
    WHERE c.oid IN (SELECT pg_temp.users('pg_class')) AND NOT indisexclusion
$$;

CREATE FUNCTION pg_temp.expression_steps() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT CASE WHEN attgenerated = '' THEN format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', adrelid::regclass,
                                                   attname, pg_get_expr(adbin, adrelid))
                WHEN current_setting('server_version_num')::integer >= 170000
                THEN format('ALTER TABLE ONLY %s ALTER %I SET EXPRESSION AS (%s)', adrelid::regclass, attname,
                            pg_get_expr(adbin, adrelid)) END
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE d.oid IN (SELECT pg_temp.users('pg_attrdef'))
    UNION ALL
    SELECT format('ALTER DOMAIN %s SET DEFAULT %s', oid::regtype, pg_get_expr(typdefaultbin, 0))
    FROM pg_type WHERE oid IN (SELECT pg_temp.users('pg_type')) AND typdefaultbin IS NOT NULL
    UNION ALL
    SELECT format('ALTER TABLE %1$s DROP CONSTRAINT %2$I, ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
                  conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
    FROM pg_constraint
    WHERE oid IN (SELECT pg_temp.users('pg_constraint')) AND contype = 'c' AND conrelid <> 0 AND coninhcount = 0
    UNION ALL
    SELECT concat(format('ALTER POLICY %I ON %s', polname, polrelid::regclass),
                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
    FROM pg_policy WHERE oid IN (SELECT pg_temp.users('pg_policy'))
    UNION ALL
    SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', c.oid::regclass,
                  'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid))
    FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
    WHERE r.oid IN (SELECT pg_temp.users('pg_rewrite')) AND relkind = 'v' AND rulename = '_RETURN'
      AND ('pg_class'::regclass, c.oid) NOT IN (TABLE leaving)
    UNION ALL
    SELECT pg_get_functiondef(oid) FROM pg_proc
    WHERE oid IN (SELECT pg_temp.users('pg_proc')) AND prosqlbody IS NOT NULL
$$;

-- Who may call each function, for those that the new edition has too.
CREATE FUNCTION pg_temp.grant_steps(home name) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('DO %L', format('BEGIN REVOKE ALL ON ROUTINE %1$s FROM PUBLIC; %2$s '
                                  'EXCEPTION WHEN undefined_function THEN END', oid::regprocedure, (
        SELECT string_agg(format('GRANT EXECUTE ON ROUTINE %s TO %s %s;', oid::regprocedure,
                                 CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                                 CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), ' ')
        FROM aclexplode(proacl))))
    FROM pg_proc
    WHERE ('pg_proc'::regclass, oid) IN (TABLE leaving) AND pronamespace = quote_ident(home)::regnamespace
      AND proacl IS NOT NULL
$$;

-- Notes the steps while the old edition has the names, and then frees the names.
CREATE FUNCTION pg_temp.step_aside(home name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    object record;
BEGIN
    INSERT INTO steps SELECT * FROM pg_temp.index_steps()
    UNION ALL SELECT 4, pg_temp.expression_steps() UNION ALL SELECT 5, pg_temp.grant_steps(home);
    -- As a domain's constant is printed. The extension's planner looks for a plain one.
    UPDATE steps SET statement = replace(statement, match[1], match[2] || '::' || match[3])
    FROM (SELECT DISTINCT regexp_matches(statement, '([(](''[^'']*'')::text[)]::([^ ]+[.]snowflake_layout))', 'g')
          FROM steps) found(match)
    WHERE strpos(statement, match[1]) > 0;

    FOR object IN
        SELECT catalog, id FROM leaving, pg_identify_object(catalog, id, 0)
        WHERE schema = quote_ident(home)
          AND (type IN ('function', 'procedure', 'view', 'operator') OR name = 'snowflake_layout')
    LOOP
        EXECUTE (SELECT format('ALTER %s %s SET SCHEMA snowflake_leaving', type, identity)
                 FROM pg_identify_object(object.catalog, object.id, 0));
    END LOOP;
END $$;

CREATE FUNCTION pg_temp.take_steps() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    step text;
BEGIN
    FOR step IN SELECT statement FROM steps WHERE statement IS NOT NULL ORDER BY phase, statement LOOP
        EXECUTE step;
    END LOOP;
END $$;
