-- What the procedures of a move share: their connections, their lock, and errors that wait for a commit.

CREATE FUNCTION snowflake_internal.show_activity(activity text) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_show_activity' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.connect_peer(side text, conninfo text, deadline timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_connect_peer' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.send_to_peer(side text, statement text, parameters text[]) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_send_to_peer' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.read_from_peer(side text, deadline timestamptz) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_read_from_peer' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.claim_move(lowest_shard integer, waits boolean) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_claim_move' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.defer_cancel(is_deferred boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_defer_cancel' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.end_move_call() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_end_move_call' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The other side finds names in pg_catalog and snowflake_internal.
CREATE FUNCTION snowflake_internal.ask(side text, statement text, parameters text[] = '{}',
        deadline timestamptz = 'infinity')
    RETURNS text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM send_to_peer(side, statement, parameters);
    RETURN read_from_peer(side, deadline);
END
$$;

-- The procedure commits straight after this, and so fails before it holds anything if it may not.
CREATE FUNCTION snowflake_internal.require_no_transaction_block() RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_require_no_transaction_block' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.begin_move_call(procedure_name text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM show_activity(format('CALL %s(...)', procedure_name)), require_no_transaction_block(),
            require_read_committed();
    IF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING HINT = 'Call it on the primary server that has the rows.',
            MESSAGE = format('cannot execute %s() in a read-only transaction', procedure_name);
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.report_progress(moving int4multirange, step text) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    line CONSTANT text := format('snowflake: shards %s: %s', show_shards(moving), step);
BEGIN
    PERFORM show_activity(line);
    RAISE NOTICE '%', line;
END
$$;

-- Takes the move of these shards for this call. Refuses shards that only overlap those of a move.
CREATE FUNCTION snowflake_internal.claim(moving int4multirange, interrupts boolean) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    PERFORM require_no_other_move(moving);
    IF interrupts THEN
        PERFORM pg_cancel_backend(mover(moving));
    END IF;
    IF NOT claim_move(lower(moving), interrupts) THEN
        RAISE object_in_use USING
            MESSAGE = format('process %s is working on the move of shards %s', mover(moving), show_shards(moving)),
            HINT = 'Wait for it, or call snowflake_cancel_move().';
    END IF;
END
$$;

CREATE FUNCTION snowflake_internal.require_no_other_move(moving int4multirange) RETURNS void
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    m move;
BEGIN
    FOR m IN SELECT * FROM moves() k
             WHERE shards && moving AND NOT is_over(k) AND (role <> 'source' OR shards <> moving) LOOP
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database is the %s of a move of shards %s', m.role, show_shards(m.shards)),
            DETAIL = format('Its state is "%s", and the other server is %s.', m.state, m.peer),
            HINT = format('Finish or cancel that move: call the procedure on its source, with the shards %L.',
                          show_shards(m.shards));
    END LOOP;
END
$$;

-- Returns the target's host, port and database.
CREATE FUNCTION snowflake_internal.connect_target(target text, deadline timestamptz = 'infinity') RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    peer CONSTANT text := connect_peer('target', coalesce(target, ''), deadline);
    ours CONSTANT text := extversion FROM pg_extension WHERE extname = 'snowflake';
    there CONSTANT jsonb := ask('target', $ask$
        SELECT json_build_array((SELECT extversion FROM pg_extension WHERE extname = 'snowflake'),
                                current_setting('is_superuser')::boolean, pg_is_in_recovery())$ask$, '{}', deadline);
    problem CONSTANT text[] := CASE
        WHEN there ->> 0 IS NULL THEN ARRAY['does not have the extension', 'Run CREATE EXTENSION snowflake there.']
        WHEN there ->> 0 <> ours THEN ARRAY[format('has version %s of the extension, not %s', there ->> 0, ours),
                                            'Run ALTER EXTENSION snowflake UPDATE on the older server.']
        WHEN NOT (there -> 1)::boolean THEN ARRAY['was not reached as a superuser', 'Name a superuser in the connection string.']
        WHEN (there -> 2)::boolean THEN ARRAY['is a standby', 'Name its primary.']
        WHEN ask('target', 'SELECT instance()', '{}', deadline) = instance()
        THEN ARRAY['is this database', 'Call the procedure on the source, and name the other server.'] END;
BEGIN
    IF problem IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the target %s %s', peer, problem[1]), HINT = problem[2];
    END IF;
    RETURN peer;
END
$$;

-- Both servers call this, since both must reach the source by that string.
CREATE FUNCTION snowflake_internal.connect_source(source text, expected text) RETURNS text
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    peer CONSTANT text := connect_peer('source', coalesce(source, ''), 'infinity');
BEGIN
    IF ask('source', $ask$SELECT to_regproc('snowflake_internal.instance') IS NOT NULL
                                 AND current_setting('is_superuser')::boolean$ask$)::boolean THEN
        IF ask('source', 'SELECT instance()') = expected THEN RETURN peer; END IF;
    END IF;
    RAISE invalid_parameter_value USING
        MESSAGE = format('source %s is not a superuser connection to this database', peer),
        HINT = 'Call the procedure on the source, with a connection string that both servers can use.';
END
$$;

-- A step that must commit something before it fails returns its error, as the SQLSTATE, message,
-- detail and hint. This raises it, if there is one.
CREATE FUNCTION snowflake_internal.raise_failure(failure text[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = failure[1], MESSAGE = failure[2], DETAIL = failure[3], HINT = failure[4];
END
$$;
