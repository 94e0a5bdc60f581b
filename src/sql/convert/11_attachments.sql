-- What hangs on a table or view, and has to be out of the way while a column changes.

CREATE FUNCTION @extschema@.snowflake_convert_firing(relation regclass, what text, state "char")
    RETURNS text LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN 'ALTER TABLE ONLY ' || relation::text || CASE state
    WHEN 'D' THEN ' DISABLE ' WHEN 'R' THEN ' ENABLE REPLICA ' WHEN 'A' THEN ' ENABLE ALWAYS '
    END || what;
COMMENT ON FUNCTION @extschema@.snowflake_convert_firing(regclass, text, "char")
    IS 'internal: the statement, if any, that restores when a trigger or rule fires';

CREATE FUNCTION @extschema@.snowflake_convert_mirror() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_convert_mirror()
    IS 'internal: keeps a shadow column current during an online conversion';

-- A partition's copy comes and goes with its parent's trigger, but has a state of its own.
CREATE FUNCTION @extschema@.snowflake_convert_trigger_steps(id oid)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 4
BEGIN ATOMIC
    SELECT s.phase, s.place, n.name, s.statement, ARRAY[t.tgrelid::regclass]
    FROM pg_trigger t, format('TRIGGER %I ON %s', t.tgname, t.tgrelid::regclass) n(name),
    LATERAL (VALUES
        ('detach', 0, CASE t.tgparentid WHEN 0 THEN 'DROP ' || n.name END),
        ('attach', 0, CASE t.tgparentid WHEN 0 THEN pg_get_triggerdef(t.oid) END),
        ('attach', 1, @extschema@.snowflake_convert_firing(
            t.tgrelid::regclass, format('TRIGGER %I', t.tgname), t.tgenabled)),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            n.name, obj_description(t.oid, 'pg_trigger')))) s(phase, place, statement)
    WHERE t.oid = id
      AND (s.phase = 'detach' OR t.tgfoid <> '@extschema@.snowflake_convert_mirror()'::regprocedure);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_trigger_steps(oid)
    IS 'internal: the steps that carry a trigger over';

CREATE FUNCTION @extschema@.snowflake_convert_rule_steps(id oid)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 4
BEGIN ATOMIC
    SELECT s.phase, s.place, n.name, s.statement, ARRAY[r.ev_class::regclass]
    FROM pg_rewrite r, format('RULE %I ON %s', r.rulename, r.ev_class::regclass) n(name),
    LATERAL (VALUES
        ('detach', 0, 'DROP ' || n.name),
        ('attach', 0, rtrim(pg_get_ruledef(r.oid), ';')),
        ('attach', 1, @extschema@.snowflake_convert_firing(
            r.ev_class::regclass, format('RULE %I', r.rulename), r.ev_enabled)),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            n.name, obj_description(r.oid, 'pg_rewrite')))) s(phase, place, statement)
    WHERE r.oid = id;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_rule_steps(oid)
    IS 'internal: the steps that carry a rule over';

CREATE FUNCTION @extschema@.snowflake_convert_policy_steps(id oid)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    SELECT s.phase, 0, n.name, s.statement, ARRAY[p.polrelid::regclass]
    FROM pg_policy p, format('POLICY %I ON %s', p.polname, p.polrelid::regclass) n(name),
    LATERAL (VALUES
        ('detach', 'DROP ' || n.name),
        ('attach', concat(
            'CREATE ', n.name, CASE WHEN NOT p.polpermissive THEN ' AS RESTRICTIVE' END, ' FOR ',
            CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                          WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            ' TO ', array_to_string(ARRAY(
                SELECT @extschema@.snowflake_convert_role(r) FROM unnest(p.polroles) r), ', '),
            ' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
            ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')),
        ('comments', @extschema@.snowflake_convert_comment(
            n.name, obj_description(p.oid, 'pg_policy')))) s(phase, statement)
    WHERE p.oid = id;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_policy_steps(oid)
    IS 'internal: the steps that carry a policy over';

-- A body in quotes, since version 14 lacks these columns. Nothing there depends on a column.
CREATE FUNCTION @extschema@.snowflake_convert_published(id oid, OUT publication name,
        OUT owner oid, OUT relation regclass, OUT column_list text, OUT row_filter text)
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    SELECT p.pubname, p.pubowner, r.prrelid,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = r.prrelid AND attnum = ANY (r.prattrs)),
           pg_get_expr(r.prqual, r.prrelid)
    INTO publication, owner, relation, column_list, row_filter
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = id;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_published(oid)
    IS 'internal: a table''s entry in a publication';

CREATE FUNCTION @extschema@.snowflake_convert_publication_steps(id oid)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT s.phase, 0, format('PUBLICATION %I', p.publication),
           format('ALTER PUBLICATION %I %s TABLE ONLY %s%s', p.publication, s.verb, p.relation,
                  s.clauses),
           ARRAY[p.relation]
    FROM @extschema@.snowflake_convert_published(id) p, LATERAL (VALUES
        ('detach', 'DROP', ''),
        ('attach', 'ADD', concat(' (' || p.column_list || ')', ' WHERE (' || p.row_filter || ')')))
        s(phase, verb, clauses);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_publication_steps(oid)
    IS 'internal: the steps that carry a publication''s row filter and column list over';

CREATE FUNCTION @extschema@.snowflake_convert_statistics_steps(id oid)
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    SELECT s.phase, s.place, n.name, s.statement, ARRAY[x.stxrelid::regclass]
    FROM pg_statistic_ext x, format('STATISTICS %s.%I', x.stxnamespace::regnamespace, x.stxname) n(name),
    LATERAL (VALUES
        ('detach', 0, 'DROP ' || n.name),
        ('attach', 0, pg_get_statisticsobjdef(x.oid)),
        ('attach', 1, format('ALTER %s OWNER TO %s', n.name, x.stxowner::regrole)),
        ('attach', 1, 'ALTER ' || n.name || ' SET STATISTICS ' || nullif(x.stxstattarget, -1)::text),
        ('comments', 0, @extschema@.snowflake_convert_comment(
            n.name, obj_description(x.oid, 'pg_statistic_ext')))) s(phase, place, statement)
    WHERE x.oid = id;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_statistics_steps(oid)
    IS 'internal: the steps that carry extended statistics over';
