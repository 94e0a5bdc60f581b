-- What the survey and the check say of the online way.

CREATE FUNCTION snowflake_internal.reads_whole_rows(index oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_online_reads_whole_rows' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.online_obstacles(request snowflake_internal.convert_request)
    RETURNS TABLE (object text, problem text, remedy text) LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN QUERY
    SELECT pg_describe_object(c.tableoid, c.oid, 0), p.problem, 'Convert in place.'
    FROM convert_tables(request) t JOIN pg_class c ON c.oid = t.relation, LATERAL (SELECT CASE
        WHEN c.relam <> (SELECT oid FROM pg_am WHERE amname = 'heap') THEN 'is not stored as a heap'
        WHEN c.relpersistence = 't' THEN 'is temporary'
        WHEN is_citus_table(c.oid) THEN 'is a Citus table, whose rows are in its shards' END) p(problem)
    WHERE p.problem IS NOT NULL;

    RETURN QUERY
    SELECT pg_describe_object('pg_class'::regclass, i.indexrelid, 0), p.problem, p.remedy
    FROM convert_tables(request) t JOIN pg_index i ON i.indrelid = t.relation, LATERAL (
        SELECT 'is not valid', 'Drop it or reindex it, or wait until it is built.' WHERE NOT i.indisvalid
        UNION ALL
        SELECT 'reads whole rows, which its table''s copy cannot give it', 'Drop it until the conversion ends, or convert in place.'
        WHERE reads_whole_rows(i.indexrelid)) p(problem, remedy);

    RETURN QUERY
    SELECT o.label, 'would have to be refreshed while the swap blocks the application',
           'Run REFRESH MATERIALIZED VIEW ... WITH NO DATA first and refresh it afterwards, or convert in place.'
    FROM unnest(request.objects) o JOIN pg_class c ON c.oid = o.id
    WHERE o.kind = 'view' AND c.relkind = 'm' AND c.relispopulated;

    RETURN QUERY
    SELECT c.label, 'has no index from which the swap could read its largest value', 'Create one concurrently.'
    FROM unnest(request.columns) c WHERE c.needs_default AND NOT c.is_widened AND NOT convert_is_indexed(c);
END
$$;

-- A widened column can add eight bytes to a row, with its padding, and the map takes six.
CREATE FUNCTION snowflake_internal.online_warnings(request snowflake_internal.convert_request)
    RETURNS TABLE (object text, problem text, remedy text) LANGUAGE sql VOLATILE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'the online way',
           format('needs about %s of disk for its copies, and as much for WAL', pg_size_pretty(sum(
               pg_total_relation_size(c.oid) + greatest(c.reltuples, 0)::bigint * (8 * cardinality(t.widened) + 6)))),
           'Make sure that it is free, here and on the standbys. Each write meanwhile takes up to 45 bytes in a log, '
           'and then room for its rows in the copy.'
    FROM convert_tables(request) t JOIN pg_class c ON c.oid = t.relation
    WHERE t.widened <> '{}' HAVING count(*) > 0
$$;

-- A step holds the lock of claim(), or else vacuums a copy.
CREATE FUNCTION snowflake_internal.online_findings() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    watched CONSTANT text[] := ARRAY(SELECT w::text FROM online_watched() w ORDER BY 1);
    shadowed CONSTANT text[] := ARRAY(SELECT DISTINCT relation::text FROM shadows() ORDER BY 1);
BEGIN
    name := 'conversion';
    IF shadowed <> '{}' THEN
        status := 'warning';
        detail := format('An online conversion of version 1.1 has left a column and a trigger on %s. Run '
                         'snowflake_convert_online() for its keys, with undo => true to only take them out.',
                         convert_some(shadowed));
    ELSIF watched = '{}' OR pg_is_in_recovery() THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
                  WHERE l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
                    AND ((l.classid, l.objsubid) = ('pg_trigger'::regclass, 1) OR c.relname ^@ 'snowflake_copy_')) THEN
        status := 'ok';
        detail := format('%s: being converted online', convert_some(watched));
    ELSE
        status := 'warning';
        detail := format('An online conversion is not running, and its trigger still logs each write to %s. Run '
                         'snowflake_convert_online() again with the same keys and also, and with undo => true to '
                         'give it up. For a single table: %s.',
                         convert_some(watched), online_call('unwatch', to_regclass(watched[1])));
    END IF;
    RETURN NEXT;
END
$$;
