-- What cannot be carried over, or not with the caller's rights.

CREATE FUNCTION snowflake_internal.convert_owner_obstacles(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    o record;
    label text;
    owner oid;
    schema oid;
BEGIN
    IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN RETURN; END IF;
    FOR o IN SELECT 'relation' AS kind, relation::oid AS id, false AS creates FROM unnest(request.columns)
             WHERE is_key OR is_widened
             UNION SELECT 'relation', relation, kind IN ('view', 'index') FROM unnest(request.objects) WHERE fate = 'carried'
             UNION SELECT kind, id, kind = 'statistics' FROM unnest(request.objects)
             WHERE fate = 'carried' AND kind IN ('statistics', 'publication') LOOP
        CASE o.kind
        WHEN 'relation' THEN
            SELECT pg_describe_object(tableoid, oid, 0), relowner, relnamespace INTO label, owner, schema
            FROM pg_class WHERE oid = o.id;
        WHEN 'statistics' THEN
            SELECT pg_describe_object(tableoid, oid, 0), stxowner, stxnamespace INTO label, owner, schema
            FROM pg_statistic_ext WHERE oid = o.id;
        WHEN 'publication' THEN
            SELECT format('publication %I', p.publication), p.owner INTO label, owner FROM convert_published(o.id) p;
        END CASE;
        IF NOT pg_has_role(owner, 'USAGE') THEN
            RETURN NEXT convert_problem('42501', label, format('is owned by %s', owner::regrole),
                                        'Run the conversion as a role that has the rights of every owner.');
        ELSIF o.creates AND NOT has_schema_privilege(owner, schema, 'CREATE') THEN
            RETURN NEXT convert_problem('42501', format('schema %s', schema::regnamespace),
                                        format('does not let %s create objects', owner::regrole), 'Grant CREATE on it.');
        END IF;
    END LOOP;
END
$$;

-- ALTER TABLE makes a foreign key anew, enabled, and validates it.
CREATE FUNCTION snowflake_internal.convert_foreign_key_obstacles(o snowflake_internal.convert_object)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    k record;
BEGIN
    SELECT confrelid::regclass AS target, confkey, conparentid INTO k FROM pg_constraint WHERE oid = o.id;
    IF k.conparentid = 0 AND EXISTS (SELECT FROM unnest(k.confkey) n
                                     WHERE NOT has_column_privilege(k.target, n, 'REFERENCES')) THEN
        RETURN NEXT convert_problem('42501', o.label, format('references %s, on which you lack REFERENCES', k.target),
                                    'Have REFERENCES granted, or run the conversion as the owner of that table.');
    END IF;
    IF row_security_active(k.target) AND (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = k.target) THEN
        RETURN NEXT convert_problem('42501', format('table %s', k.target),
            'forces row security on its owner, so the foreign keys to it could not be validated',
            'Run the conversion as a role with BYPASSRLS.');
    END IF;
    IF EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = o.id AND tgenabled <> 'O') THEN
        RETURN NEXT convert_problem('0A000', o.label,
            'has triggers that are disabled or fire on replicas, which a conversion would undo',
            'Drop it; or enable them with ALTER TABLE ... ENABLE TRIGGER, and correct the rows that violate it.');
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.convert_object_obstacles(o snowflake_internal.convert_object)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF o.fate = 'stuck' THEN
        RETURN NEXT convert_problem('0A000', o.label, 'depends on ' || o.used,
                                    'Drop it, convert, and create it again, all in one transaction.');
    ELSIF o.kind = 'foreign key' THEN
        RETURN QUERY SELECT * FROM convert_foreign_key_obstacles(o);
    ELSIF o.kind = 'view' THEN
        RETURN QUERY SELECT '0A000', o.label, v.problem, 'Drop it, convert, and create it again.' FROM (
            SELECT 'has a security label' FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass, o.id)
            UNION ALL
            SELECT 'belongs to an extension' FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, o.id, 'e')
            UNION ALL
            SELECT 'is a temporary view of another connection' FROM pg_class
            WHERE oid = o.id AND pg_is_other_temp_schema(relnamespace)
            UNION ALL
            SELECT 'is in a cycle of views' WHERE o.depth >= 1000) v(problem);
    END IF;
END
$$;

-- An object's definition, or its expressions as queries on its table.
CREATE FUNCTION snowflake_internal.convert_texts(o snowflake_internal.convert_object) RETURNS SETOF text
    LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    expressions text[];
    expression text;
BEGIN
    CASE o.kind
    WHEN 'view' THEN RETURN NEXT pg_get_viewdef(o.id);
    WHEN 'rule' THEN RETURN NEXT pg_get_ruledef(o.id);
    WHEN 'trigger' THEN RETURN NEXT pg_get_triggerdef(o.id);
    WHEN 'policy' THEN
        expressions := ARRAY[pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)]
                       FROM pg_policy WHERE oid = o.id;
    WHEN 'index' THEN
        expressions := ARRAY[pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)]
                       FROM pg_index WHERE indexrelid = o.id;
    WHEN 'check' THEN expressions := ARRAY[pg_get_expr(conbin, conrelid)] FROM pg_constraint WHERE oid = o.id;
    WHEN 'statistics' THEN expressions := ARRAY[pg_get_expr(stxexprs, stxrelid)] FROM pg_statistic_ext WHERE oid = o.id;
    WHEN 'publication' THEN expressions := ARRAY(SELECT row_filter FROM convert_published(o.id));
    ELSE NULL;
    END CASE;
    FOREACH expression IN ARRAY coalesce(array_remove(expressions, NULL), '{}') LOOP
        RETURN NEXT format('SELECT %s FROM %s', expression, o.relation);
    END LOOP;
END
$$;

-- What parses today, and will not with bigint columns: a call of a function that takes an integer,
-- above all. Views go first and by depth, since each passes its new types on.
CREATE FUNCTION snowflake_internal.convert_misfits(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    trials record;
    widened record;
BEGIN
    SELECT array_agg(label) AS labels, array_agg(text) AS texts, array_agg(view) AS views INTO trials
    FROM (SELECT o.label, text, CASE o.kind WHEN 'view' THEN o.id ELSE 0 END, o.kind <> 'view', o.depth
          FROM unnest(request.objects) o, convert_texts(o) text
          WHERE o.fate <> 'stuck' AND o.kind NOT IN ('column', 'sequence', 'foreign key') AND o.depth < 1000
            AND text IS NOT NULL
          UNION ALL
          SELECT label, format('SELECT %s FROM %s', expression, relation), 0, true, 0
          FROM unnest(request.columns) WHERE is_regenerated
          ORDER BY 4, 5) t(label, text, view);
    SELECT array_agg(relation::oid) AS relations, array_agg(number) AS numbers INTO widened
    FROM unnest(request.columns) WHERE is_widened;
    RETURN QUERY
    SELECT '0A000', trials.labels[r.place], 'does not work with a bigint key: ' || r.complaint,
           'Change it, or the function that it calls, to accept bigint.'
    FROM convert_rehearse(widened.relations, widened.numbers, trials.texts, trials.views) r;
END
$$;
