-- What hangs on a table or view, and has to be out of the way while a column changes.

-- Restores when a trigger or rule fires, unless that is as usual.
CREATE FUNCTION snowflake_internal.convert_firing(relation regclass, what text, state "char")
    RETURNS snowflake_internal.convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT convert_step('attach', 1, 'ALTER TABLE ONLY ' || relation::text || CASE state
        WHEN 'D' THEN ' DISABLE ' WHEN 'R' THEN ' ENABLE REPLICA ' WHEN 'A' THEN ' ENABLE ALWAYS ' END || what, relation)
$$;

-- A table's entry in a publication. Version 14 lacks these columns, and nothing there depends on one.
CREATE FUNCTION snowflake_internal.convert_published(id oid, OUT publication name, OUT owner oid,
        OUT column_list text, OUT row_filter text)
    LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    SELECT p.pubname, p.pubowner,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = r.prrelid AND attnum = ANY (r.prattrs)),
           pg_get_expr(r.prqual, r.prrelid)
    INTO publication, owner, column_list, row_filter
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = id;
END
$$;

CREATE FUNCTION snowflake_internal.convert_attachment_steps(kind text, id oid, relation regclass)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    x record;
    target text;
    definition text;
BEGIN
    CASE kind
    WHEN 'trigger' THEN
        SELECT tableoid, tgname, tgenabled, tgparentid INTO x FROM pg_trigger WHERE oid = id;
        target := format('TRIGGER %I ON %s', x.tgname, relation);
        -- A partition's copy comes and goes with its parent's trigger, but has a state of its own.
        definition := CASE x.tgparentid WHEN 0 THEN pg_get_triggerdef(id) END;
        RETURN NEXT convert_firing(relation, format('TRIGGER %I', x.tgname), x.tgenabled);
        -- The copies do not depend on the columns that a WHEN reads, so no one else asks for them.
        RETURN QUERY
        SELECT step.* FROM pg_trigger t, convert_attachment_steps(kind, t.oid, t.tgrelid::regclass) step
        WHERE t.tgparentid = id;
    WHEN 'rule' THEN
        SELECT tableoid, rulename, ev_enabled INTO x FROM pg_rewrite WHERE oid = id;
        target := format('RULE %I ON %s', x.rulename, relation);
        definition := rtrim(pg_get_ruledef(id), ';');
        RETURN NEXT convert_firing(relation, format('RULE %I', x.rulename), x.ev_enabled);
    WHEN 'policy' THEN
        SELECT tableoid, * INTO x FROM pg_policy WHERE oid = id;
        target := format('POLICY %I ON %s', x.polname, relation);
        definition := concat(
            'CREATE ', target, CASE WHEN NOT x.polpermissive THEN ' AS RESTRICTIVE' END, ' FOR ',
            CASE x.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                          WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            ' TO ', (SELECT string_agg(convert_role(r), ', ') FROM unnest(x.polroles) r),
            ' USING (' || pg_get_expr(x.polqual, relation) || ')',
            ' WITH CHECK (' || pg_get_expr(x.polwithcheck, relation) || ')');
    WHEN 'statistics' THEN
        SELECT tableoid, * INTO x FROM pg_statistic_ext WHERE oid = id;
        target := format('STATISTICS %s.%I', x.stxnamespace::regnamespace, x.stxname);
        definition := pg_get_statisticsobjdef(id);
        RETURN NEXT convert_step('attach', 1, format('ALTER %s OWNER TO %s', target, x.stxowner::regrole), relation);
        RETURN NEXT convert_step('attach', 1,
            'ALTER ' || target || ' SET STATISTICS ' || nullif(x.stxstattarget, -1), relation);
    WHEN 'publication' THEN
        x := convert_published(id);
        target := format('ALTER PUBLICATION %I', x.publication);
        RETURN NEXT convert_step('detach', 0, format('%s DROP TABLE ONLY %s', target, relation), relation);
        RETURN NEXT convert_step('attach', 0, concat(target, ' ADD TABLE ONLY ', relation,
            ' (' || x.column_list || ')', ' WHERE (' || x.row_filter || ')'), relation);
        RETURN;
    END CASE;
    IF definition IS NOT NULL THEN
        RETURN NEXT convert_step('detach', 0, 'DROP ' || target, relation);
        RETURN NEXT convert_step('attach', 0, definition, relation);
    END IF;
    RETURN NEXT convert_comment(target, obj_description(id, x.tableoid::regclass::name), relation);
END
$$;
