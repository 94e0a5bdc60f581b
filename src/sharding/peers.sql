-- Checks that ask other servers, by their connection strings.

-- With a move, the report has only what concerns its target.
CREATE FUNCTION snowflake_internal.ask_peer(conninfo text, move text, OUT node text,
        OUT version text, OUT clock_offset interval, OUT report jsonb, OUT failure text)
    AS 'MODULE_PATHNAME', 'snowflake_ask_peer' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- Other versions call this too, so its arguments and keys stay.
CREATE FUNCTION snowflake_internal.peer_report(move text) RETURNS jsonb
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    IF move IS NULL THEN RETURN node_report(); END IF;
    RETURN node_report() || target_report(move::jsonb);
END
$$;

-- This database is always among them, and none counts twice.
CREATE FUNCTION snowflake_internal.ask_peers(peers text[]) RETURNS jsonb
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    WITH answers AS (
        SELECT number, coalesce(nullif(node, ''), format('peer %s', number)) AS node, version,
               clock_offset, report, failure
        FROM unnest(peers) WITH ORDINALITY p(peer, number), ask_peer(peer, NULL)
        UNION ALL
        SELECT NULL, 'this server', extversion, '0', node_report(), NULL
        FROM pg_extension WHERE extname = 'snowflake'
    ), ranked AS (
        SELECT *, row_number() OVER (PARTITION BY report -> 'server', report -> 'database'
                                     ORDER BY number) AS mention
        FROM answers)
    SELECT jsonb_agg(ranked ORDER BY number) FROM ranked WHERE mention = 1 OR report IS NULL
$$;

CREATE FUNCTION @extschema@.snowflake_check_cluster(peers text[])
    RETURNS TABLE (node text, name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT * FROM compare_nodes(ask_peers(coalesce(peers, '{}')),
                                '{versions,layouts,old_keys,shards,clocks}', NULL)
$$;
COMMENT ON FUNCTION @extschema@.snowflake_check_cluster(text[])
    IS 'snowflake_check() here and on these servers, and what must hold across them';
REVOKE ALL ON FUNCTION @extschema@.snowflake_check_cluster(text[]) FROM PUBLIC;
