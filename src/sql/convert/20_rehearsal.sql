CREATE FUNCTION @extschema@.snowflake_convert_rehearse(relations oid[], numbers smallint[],
        texts text[], views oid[])
    RETURNS TABLE (place integer, complaint text)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION @extschema@.snowflake_convert_rehearse(oid[], smallint[], text[], oid[])
    IS 'internal: parses statements as if some columns were bigint, and returns the errors';

CREATE FUNCTION @extschema@.snowflake_convert_expressions(kind text, id oid) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT pg_get_expr(e, polrelid) FROM pg_policy, LATERAL (VALUES (polqual), (polwithcheck)) v(e)
    WHERE kind = 'policy' AND oid = id
    UNION ALL
    SELECT pg_get_expr(e, indrelid) FROM pg_index, LATERAL (VALUES (indexprs), (indpred)) v(e)
    WHERE kind = 'index' AND indexrelid = id
    UNION ALL
    SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE kind = 'check' AND oid = id
    UNION ALL
    SELECT pg_get_expr(stxexprs, stxrelid) FROM pg_statistic_ext WHERE kind = 'statistics' AND oid = id
    UNION ALL
    SELECT row_filter FROM @extschema@.snowflake_convert_published(id) WHERE kind = 'publication';
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_expressions(text, oid)
    IS 'internal: an object''s expressions over its table';

-- What parses today, and will not with bigint columns: a call of a function that takes an integer,
-- above all. Views go first and by depth, since each passes its new types on.
CREATE FUNCTION @extschema@.snowflake_convert_misfits(columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (object text, complaint text) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE ROWS 1
BEGIN ATOMIC
    WITH trials(label, view, depth, text) AS (
        SELECT o.label, CASE o.kind WHEN 'view' THEN o.id ELSE 0 END, o.depth, t.text
        FROM @extschema@.snowflake_convert_objects(columns) o, LATERAL (
            SELECT CASE o.kind WHEN 'view' THEN pg_get_viewdef(o.id)
                               WHEN 'rule' THEN pg_get_ruledef(o.id)
                               WHEN 'trigger' THEN pg_get_triggerdef(o.id) END
            UNION ALL
            SELECT 'SELECT ' || e || ' FROM ' || o.relation::text
            FROM @extschema@.snowflake_convert_expressions(o.kind, o.id) e) t(text)
        WHERE o.fate <> 'stuck' AND o.depth < 1000
        UNION ALL
        SELECT label, 0, 0, format('SELECT %s FROM %s', expression, relation)
        FROM @extschema@.snowflake_convert_details(columns) WHERE is_replaced AND generated <> ''
    ), batch AS (
        SELECT array_agg(label) AS labels, array_agg(text) AS texts, array_agg(view) AS views
        FROM (SELECT * FROM trials WHERE text IS NOT NULL ORDER BY view = 0, depth) sorted
    ), widened AS (
        SELECT array_agg(c.relation::oid) AS relations, array_agg(c.number) AS numbers
        FROM unnest(columns) c WHERE c.is_widened)
    SELECT DISTINCT b.labels[r.place], r.complaint
    FROM batch b, widened w,
         @extschema@.snowflake_convert_rehearse(w.relations, w.numbers, b.texts, b.views) r;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_misfits(@extschema@.snowflake_convert_column[])
    IS 'internal: the definitions that do not work with the widened columns';

-- It evaluates only a condition that calls no function by name, so it runs no user's code.
CREATE FUNCTION @extschema@.snowflake_convert_refuses(check_id oid, column_name name, id bigint)
    RETURNS boolean LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    condition CONSTANT text := pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE oid = check_id;
    refuses boolean := false;
BEGIN
    IF condition !~ '[\w"][(]' AND NOT EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid) = ('pg_constraint'::regclass, check_id)
                                    AND refclassid <> 'pg_class'::regclass) THEN
        EXECUTE format('SELECT bool_or(NOT (%s)) FROM (VALUES ($1), ($1 + 1)) t(%I)', condition,
                       column_name) INTO refuses USING id;
    END IF;
    RETURN refuses;
EXCEPTION
    WHEN data_exception THEN RETURN true;
    WHEN undefined_function THEN RETURN false;  -- The rehearsal reports that.
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_refuses(oid, name, bigint)
    IS 'internal: whether a plain check on one column turns down an ID';
