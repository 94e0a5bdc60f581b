-- What must hold across servers, and snowflake_check_cluster() for Citus.

CREATE FUNCTION snowflake_internal.check_shards() RETURNS integer[]
    AS 'MODULE_PATHNAME', 'snowflake_check_shards' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.own_checks() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT name, status, detail FROM @extschema@.snowflake_check();
END;

-- Whether calls here name shards of their own choice, with no list to keep them from another
-- server's. A Citus node with no list has only one shard.
CREATE FUNCTION snowflake_internal.names_unlisted_shards() RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT listed_shards() IS NULL AND NOT pg_is_in_recovery() AND (
        EXISTS (SELECT FROM shard_stats() WHERE issued > 0 AND shard <> ALL (check_shards()) AND check_shard(shard))
        OR EXISTS (SELECT FROM generate_series(0, 1) shard HAVING bool_and(check_shard(shard))) AND (
            EXISTS (SELECT FROM colocated_columns())
            OR EXISTS (SELECT FROM pg_proc p, depending_on('pg_proc', p.oid)
                       WHERE p.oid = ANY (generators()) AND proargtypes[0] = 'bigint'::regtype
                         AND catalog IN ('pg_attrdef'::regclass, 'pg_type'::regclass))))
$$;

-- Other versions call this too, so its keys stay. A clone has its source's system identifier.
CREATE FUNCTION snowflake_internal.node_report() RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT jsonb_build_object(
        'checks', checks,
        'layout', CASE WHEN has_layout THEN (SELECT current_layout()) END,
        'old_keys', CASE WHEN has_layout THEN (SELECT old_keys()) END,
        'spread', CASE WHEN has_layout THEN (SELECT spread()) END,
        'names_unlisted_shards', names_unlisted_shards(),
        'shards', check_shards() || ARRAY(SELECT generate_series(lower(run), upper(run) - 1)
                                          FROM unnest(pooled_shards()) run),
        'is_standby', pg_is_in_recovery(),
        'database', current_database(),
        'server', concat_ws(' ', (pg_control_system()).system_identifier, current_setting('port'),
                            extract(epoch FROM pg_postmaster_start_time())))
    FROM (SELECT jsonb_agg(checked), bool_or(name = 'layout' AND status <> 'error')
          FROM own_checks() checked) report(checks, has_layout)
$$;

-- `answers` is an array of ask_nodes' rows, and `other_faults` one of this function's own.
CREATE FUNCTION snowflake_internal.compare_nodes(answers jsonb, topics text[], other_faults jsonb)
    RETURNS TABLE (node text, name text, status text, detail text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH nodes AS (
        SELECT * FROM jsonb_to_recordset(answers)
            answer(node text, version text, clock_offset interval, report jsonb, failure text)
    ), sides AS (
        SELECT name, value, string_agg(node, ', ' ORDER BY node) AS nodes
        FROM nodes, LATERAL (VALUES
            ('versions', version), ('layouts', report ->> 'layout'),
            ('old_keys', replace((report -> 'old_keys')::text, 'null', 'none')
                         || coalesce(', spread over ' || (report ->> 'spread'), ''))) v(name, value)
        WHERE value IS NOT NULL GROUP BY 1, 2
    ), claims AS (
        -- One server's databases share its generator, and so may share a shard.
        SELECT shard::integer, string_agg(node, ' and ' ORDER BY node) AS nodes
        FROM (SELECT node, coalesce(report ->> 'server', node) AS server,
                     jsonb_array_elements_text(report -> 'shards') AS shard
              FROM nodes WHERE (report -> 'is_standby')::boolean IS NOT TRUE) claimed
        GROUP BY 1 HAVING count(DISTINCT server) > 1
    ), faults(name, status, detail) AS (
        SELECT name, 'error', string_agg(format('"%s" on %s', value, nodes), '; ' ORDER BY nodes)
        FROM sides GROUP BY name HAVING count(*) > 1
        UNION ALL
        SELECT 'shards', 'error',
               format('%s claim %s; give each node its own, or set snowflake.shard_id = auto', nodes,
                      CASE count(*) WHEN 1 THEN format('shard %s', min(shard))
                      ELSE format('%s shards from %s to %s', count(*), min(shard), max(shard)) END)
        FROM claims GROUP BY nodes
        UNION ALL
        SELECT 'shards', 'warning',
               format('%s has no snowflake.shards, and its calls name shards that another server may use; give '
                      'each server its own list', node)
        FROM nodes WHERE (report -> 'names_unlisted_shards')::boolean
                     AND (SELECT count(DISTINCT report -> 'server') FROM nodes
                          WHERE (report -> 'is_standby')::boolean IS NOT TRUE) > 1
        UNION ALL
        SELECT 'clocks', 'warning', format('%s is off by %s; correct its clock', node, clock_offset)
        FROM nodes WHERE clock_offset NOT BETWEEN interval '-1 s' AND interval '1 s'
        UNION ALL
        SELECT * FROM jsonb_to_recordset(other_faults) fault(name text, status text, detail text))
    SELECT node, name, status, detail
    FROM nodes, jsonb_to_recordset(report -> 'checks') checked(name text, status text, detail text)
    UNION ALL
    SELECT node, 'node', 'error', failure FROM nodes WHERE failure IS NOT NULL
    UNION ALL (
    SELECT 'cluster', name,
           coalesce(min(status), (SELECT 'warning' FROM nodes WHERE failure IS NOT NULL LIMIT 1), 'ok'),
           coalesce(string_agg(detail, '; ' ORDER BY detail),
                    (SELECT 'a node could not be checked' FROM nodes WHERE failure IS NOT NULL LIMIT 1),
                    all_is_well)
    FROM (VALUES ('versions', 'all nodes have one version'),
                 ('layouts', 'no two nodes differ in their layout'),
                 ('old_keys', 'no two nodes differ in their largest old key'),
                 ('shards', 'no two nodes claim one shard'),
                 ('defaults', 'no default of a distributed table names a shard'),
                 ('clocks', 'all clocks are within a second of this one')) c(name, all_is_well)
    LEFT JOIN faults USING (name)
    WHERE name = ANY (topics)
    GROUP BY name, all_is_well ORDER BY array_position(topics, name))
$$;

CREATE FUNCTION snowflake_internal.ask_nodes()
    RETURNS TABLE (node text, version text, clock_offset interval, report jsonb, failure text)
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    peer record;
    answer record;
    asked_at timestamptz;
    its_time timestamptz;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_node') IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'Citus is not installed in this database',
            HINT = 'Call snowflake_check() on each server.';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_dist_node WHERE groupid = 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the coordinator is not in pg_dist_node',
            HINT = 'Call citus_set_coordinator_host() on the coordinator first.';
    END IF;
    FOR peer IN SELECT nodename, nodeport FROM pg_dist_node
                WHERE isactive AND noderole = 'primary' ORDER BY groupid LOOP
        node := format('%s:%s', peer.nodename, peer.nodeport);
        SELECT NULL, NULL, NULL, NULL INTO version, clock_offset, report, failure;
        asked_at := clock_timestamp();
        SELECT success, result INTO answer FROM master_run_on_worker(
            ARRAY[peer.nodename], ARRAY[peer.nodeport], ARRAY[$ask$
                SELECT pg_catalog.json_build_array(extversion, pg_catalog.clock_timestamp())
                FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'snowflake'
            $ask$], false);
        IF answer.success AND answer.result <> '' THEN
            version := answer.result::json ->> 0;
            its_time := answer.result::json ->> 1;
            -- The least that the time which the question took cannot explain.
            clock_offset := its_time - least(greatest(its_time, asked_at), clock_timestamp());
            -- Before 1.2, a function of that name would be somebody else's.
            IF version IN ('1.0', '1.1') THEN
                answer.result := 'run ALTER EXTENSION snowflake UPDATE to have this node checked';
            ELSE
                SELECT success, result INTO answer FROM master_run_on_worker(
                    ARRAY[peer.nodename], ARRAY[peer.nodeport],
                    ARRAY['SELECT snowflake_internal.node_report()'], false);
                IF answer.success THEN report := answer.result; END IF;
            END IF;
        END IF;
        IF report IS NULL THEN
            failure := coalesce(nullif(answer.result, ''), 'the extension is not installed');
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.is_citus_table(table_id oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NULL THEN RETURN false; END IF;
    RETURN EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = table_id::regclass);
END
$$;

CREATE FUNCTION @extschema@.snowflake_check_cluster()
    RETURNS TABLE (node text, name text, status text, detail text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    WITH fixed AS (
        SELECT 'defaults' AS name, 'error' AS status,
               format('%s names shard %s on every node; take the shard out of it',
                      default_label(table_id, number, domain_id), shard) AS detail
        FROM check_constants()
        WHERE shard IS NOT NULL AND CASE
            WHEN table_id IS NOT NULL THEN is_citus_table(table_id)
            ELSE EXISTS (SELECT FROM pg_depend
                         WHERE (refclassid, refobjid) = ('pg_type'::regclass, domain_id)
                           AND classid = 'pg_class'::regclass AND is_citus_table(objid)) END)
    SELECT * FROM compare_nodes((SELECT jsonb_agg(answer) FROM ask_nodes() answer),
                                '{versions,layouts,shards,defaults,clocks}',
                                (SELECT jsonb_agg(fixed) FROM fixed))
$$;
COMMENT ON FUNCTION @extschema@.snowflake_check_cluster()
    IS 'snowflake_check() on every node of a Citus cluster, and what must hold across them';
