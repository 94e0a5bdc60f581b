-- What the statements of an online conversion call. Each runs with the caller's rights, commits its
-- own transactions, and can be called again.

CREATE FUNCTION snowflake_internal.log_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_online_log_write' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.refuse_refresh() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'snowflake_online_refuse_refresh' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- Since 1.3.
CREATE EVENT TRIGGER snowflake_refuse_refresh ON ddl_command_start
    WHEN TAG IN ('REFRESH MATERIALIZED VIEW') EXECUTE FUNCTION snowflake_internal.refuse_refresh();
COMMENT ON EVENT TRIGGER snowflake_refuse_refresh
    IS 'gives a clear error for a refresh of the hidden relations of an online conversion';

CREATE PROCEDURE snowflake_internal.online_watch(relation regclass, widened smallint[])
    AS 'MODULE_PATHNAME', 'snowflake_online_watch' LANGUAGE c;

CREATE PROCEDURE snowflake_internal.online_copy(relation regclass, throttle double precision)
    AS 'MODULE_PATHNAME', 'snowflake_online_copy' LANGUAGE c;

CREATE PROCEDURE snowflake_internal.online_index(relation regclass)
    AS 'MODULE_PATHNAME', 'snowflake_online_index' LANGUAGE c;

CREATE PROCEDURE snowflake_internal.online_swap(keys text[], also text[], shard bigint)
    AS 'MODULE_PATHNAME', 'snowflake_online_swap' LANGUAGE c;

CREATE PROCEDURE snowflake_internal.online_unwatch(relation regclass)
    AS 'MODULE_PATHNAME', 'snowflake_online_unwatch' LANGUAGE c;

-- The step that a table needs next: watch, copy, index or swap. Or void, if it has to start again.
-- With no columns given, a copy for any will do.
CREATE FUNCTION snowflake_internal.online_stage(relation regclass, widened smallint[]) RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_online_stage' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.online_watched() RETURNS SETOF regclass
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT tgrelid::regclass FROM pg_depend JOIN pg_trigger t ON (classid, objid) = (t.tableoid, t.oid)
    WHERE (refclassid, refobjid) = ('pg_proc'::regclass, 'log_write()'::regprocedure) AND tgisinternal
$$;

-- What online_swap locks and runs: the in-place way's plan. `settling` records the old keys, and
-- returns the statement that has to run last. `statements` run while the tables are parked.
CREATE FUNCTION snowflake_internal.online_swap_plan(keys text[], also text[], shard bigint, path text,
        OUT copied regclass[], OUT kept regclass[], OUT locks regclass[], OUT settling text,
        OUT statements text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    request CONSTANT convert_request := convert_request(keys, also, shard, true, path);
    unready regclass;
BEGIN
    PERFORM convert_vet(request, false);
    SELECT coalesce(array_agg(relation) FILTER (WHERE widened <> '{}'), '{}'),
           coalesce(array_agg(relation) FILTER (WHERE widened = '{}'), '{}'),
           min(relation::oid) FILTER (WHERE widened <> '{}' AND online_stage(relation, widened) <> 'swap')
    INTO copied, kept, unready FROM convert_tables(request);
    IF unready IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot swap: the copy of %s is not ready', unready),
            DETAIL = 'An earlier step was skipped or failed as it committed, the table was altered, the '
                     'extension was upgraded, or the server crashed or failed over.',
            HINT = 'Nothing is lost. Run the statements that snowflake_convert_online() returns now.';
    END IF;

    WITH plan AS MATERIALIZED (SELECT * FROM convert_plan(request)),
         parked AS (SELECT * FROM plan WHERE phase NOT IN ('old keys', 'analyze', 'clear'))
    SELECT ARRAY(SELECT DISTINCT unnest(p.locks) FROM parked p),
           format('SELECT %L::pg_catalog.text FROM (%s) s', (SELECT statement FROM plan WHERE phase = 'clear'),
                  coalesce((SELECT statement FROM plan WHERE phase = 'old keys'), 'SELECT')),
           format('SELECT pg_catalog.count(*) FROM snowflake_internal.convert_execute('
                  '%L::pg_catalog.text[], %L::pg_catalog.text[])',
                  ARRAY(SELECT statement FROM parked), ARRAY(SELECT p.path FROM parked p))
    INTO locks, settling, statements;
END
$$;
