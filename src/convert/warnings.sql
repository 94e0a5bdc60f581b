-- What may break after a conversion, or make it slow.

-- The tables and partitions that are published.
CREATE FUNCTION snowflake_internal.convert_publications() RETURNS TABLE (relation regclass, publication name)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT DISTINCT coalesce(l.relid, c.oid::regclass), t.pubname
    FROM pg_publication_tables t JOIN pg_namespace n ON n.nspname = t.schemaname
    JOIN pg_class c ON (c.relname, c.relnamespace) = (t.tablename, n.oid)
    LEFT JOIN pg_partition_tree(CASE c.relkind WHEN 'p' THEN c.oid END) l ON true
$$;

-- Those that follow from a key's new default.
CREATE FUNCTION snowflake_internal.convert_key_warnings(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    keys CONSTANT convert_column[] := ARRAY(SELECT c FROM unnest(request.columns) c WHERE c.needs_default);
    aliases jsonb;
    functions convert_function[];
BEGIN
    IF cardinality(keys) = 0 THEN RETURN; END IF;
    aliases := convert_aliases(request.columns);
    functions := ARRAY(SELECT convert_functions());
    IF request.shard IS NULL AND coalesce(current_setting('snowflake.shard_id', true), '') = '' THEN
        RETURN NEXT convert_problem(NULL, 'snowflake.shard_id', 'is not set, and an insert fails wherever it is not',
            'Set it for the server, the database or the application''s role, or give a shard.');
    END IF;
    RETURN QUERY SELECT * FROM convert_loose_columns(request.columns, aliases) ORDER BY object COLLATE "C";
    RETURN QUERY SELECT * FROM (
        SELECT * FROM convert_narrow_functions(functions, request.columns, aliases)
        UNION ALL SELECT * FROM convert_sequence_users(functions, keys)
        UNION ALL SELECT w.* FROM unnest(keys) k, convert_overriding_triggers(k) w) w
        ORDER BY object COLLATE "C", problem COLLATE "C";
    RETURN QUERY
    SELECT NULL, format('%s.%I', c.relation, g.name), 'is a narrow column generated from ' || c.label,
           'Change its type to bigint if it grows with the key.'
    FROM unnest(request.columns) c, convert_generated_from(c.relation, c.number) g
    WHERE NOT (c.is_widened OR c.is_inherited) AND g.is_narrow;
    RETURN QUERY
    SELECT NULL, convert_some(array_agg(label)), 'has old keys, which will have no time',
           'Purge by snowflake_timestamp(key), which is NULL for an old key. A comparison with snowflake_first_id() would delete their rows.'
    FROM unnest(request.contents) WHERE largest_old > 0 HAVING count(*) > 0;
    RETURN QUERY
    SELECT NULL, convert_some(array_agg(label)), 'has old keys, which lie on the shards that their bits name',
           'Call snowflake_spread_old_keys() before the first move.'
    FROM unnest(request.contents) WHERE largest_old > 0 AND (SELECT should_spread()) HAVING count(*) > 0;
    RETURN QUERY
    SELECT NULL, convert_some(array_agg(label)), 'is GENERATED ALWAYS, and will accept a value that an insert gives',
           'If that matters, grant INSERT and UPDATE on the other columns only.'
    FROM unnest(keys) WHERE identity = 'a' HAVING count(*) > 0;
END
$$;

CREATE FUNCTION snowflake_internal.convert_warnings(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
DECLARE
    -- What it takes to drop an object and make it anew, roughly.
    hold_ms CONSTANT bigint := count(*) * 2 FROM unnest(request.objects) WHERE kind NOT IN ('column', 'sequence');
BEGIN
    RETURN QUERY SELECT * FROM convert_lock_problems(request) WHERE code IS NULL;
    RETURN QUERY SELECT * FROM convert_key_warnings(request);
    RETURN QUERY
    SELECT NULL, format('publication %I', p.publication),
           format('sends %s, which a subscriber may have as a narrower type', convert_some(array_agg(c.label))),
           'Widen the columns on every subscriber first.'
    FROM unnest(request.columns) c JOIN convert_publications() p USING (relation)
    WHERE c.is_widened GROUP BY p.publication ORDER BY p.publication;
    RETURN QUERY
    SELECT DISTINCT NULL, relation::text, 'is a Citus table, which the conversion cannot analyze', 'Run ANALYZE on it afterwards.'
    FROM unnest(request.columns) WHERE is_widened AND is_citus_table(relation);
    IF NOT request.online THEN RETURN; END IF;
    IF hold_ms > 250 THEN
        RETURN NEXT convert_problem(NULL, 'the swap',
            format('creates %s views and %s other objects again, and may block readers and writers for about %s s',
                   (SELECT count(*) FROM unnest(request.objects) WHERE kind = 'view'),
                   (SELECT count(*) FROM unnest(request.objects) WHERE kind NOT IN ('view', 'column', 'sequence')),
                   round(hold_ms / 1000.0, 1)),
            'Convert fewer keys at a time, drop the views that are not in use, or choose a quiet moment.');
    END IF;
    RETURN QUERY SELECT NULL, * FROM online_warnings(request);
END
$$;
