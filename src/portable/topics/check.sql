-- snowflake_check(). Any role may call it, also on a standby, and it must never fail.

CREATE FUNCTION snowflake_portable.check_shard(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    shard bigint;
    hint text;
BEGIN
    shard := checked_shard(default_shard());
    status := 'ok';
    detail := format('shard %s', shard);
    IF shard <> database_shard() THEN
        status := 'warning';
        detail := format('snowflake.shard_id is %s, and overrides this database''s shard %s. If the setting is '
                         'the server''s, other databases may use that shard too.', shard, database_shard());
    ELSIF shard = database_shard() AND recorded_shard() IS DISTINCT FROM coalesce(marked_shard(), shard) THEN
        status := 'warning';
        detail := format('another database''s shard was copied into this one, which keeps shard %1$s. '
                         'Run SELECT snowflake_set_shard(%1$s).', shard);
    ELSIF shard = database_shard() AND origin() NOT IN (marked_origin(), recorded_origin()) THEN
        status := 'warning';
        detail := format('shard %s was set in another database, of which this is a copy. If both are in use, '
                         'give this one its own with snowflake_set_shard(); if not, set the same one again.', shard);
    END IF;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    status := 'error';
    detail := format('%s. %s', SQLERRM, hint);
END $$;

CREATE FUNCTION snowflake_portable.check_clock(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    reached CONSTANT bigint := reached_tick();
    clock CONSTANT bigint := clock_tick();
    problem CONSTANT record := clock_problem(clock, reached);
BEGIN
    status := 'warning';
    IF problem.code IS NOT NULL THEN
        status := 'error';
        detail := format('%s. %s', problem.message, problem.hint);
    ELSIF horizon_tick() = 0 THEN
        status := 'ok';
        detail := 'no ID has been made yet';
    ELSIF reached > clock THEN
        detail := format('the clock is %s s behind the IDs already made. They stay unique, and go on from %s.',
                         round((reached - clock) * (recorded_layout()).tick_ms / 1000.0, 3), tick_time(reached));
    ELSE
        status := 'ok';
        detail := format('the IDs reach %s', tick_time(reached));
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.check_layout(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    ends_at CONSTANT timestamptz := tick_time(last_tick(recorded_layout()) + 1);
BEGIN
    status := CASE WHEN ends_at <= clock_timestamp() THEN 'error'
                   WHEN ends_at < clock_timestamp() + interval '365 days' THEN 'warning' ELSE 'ok' END;
    detail := format('"%s" ends at %s', (recorded_layout()).printed, ends_at);
END $$;

-- The columns whose default is the generator alone.
CREATE FUNCTION snowflake_portable.id_columns() RETURNS TABLE (table_id oid, number smallint)
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    generators CONSTANT oid[] := ARRAY(
        SELECT oid FROM pg_proc
        WHERE proname IN ('snowflake_id', 'snowflake_nextval') AND oid IN (SELECT public_routines()));
BEGIN
    RETURN QUERY
    SELECT adrelid, adnum FROM pg_attrdef
    WHERE oid IN (SELECT objid FROM pg_depend
                  WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_proc'::regclass
                  GROUP BY objid HAVING bool_and(refobjid = ANY (generators)));
END $$;

CREATE FUNCTION snowflake_portable.check_columns(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET jit = off AS $$
BEGIN
    WITH RECURSIVE keys(table_id, number) AS (
        SELECT * FROM id_columns()
        UNION
        SELECT conrelid, conkey[array_position(confkey, number)]
        FROM keys JOIN pg_constraint ON confrelid = table_id AND number = ANY (confkey))
    SELECT 'too narrow for an ID: ' || string_agg(label, ', ' ORDER BY label) INTO detail
    FROM keys JOIN pg_attribute ON (attrelid, attnum) = (table_id, number) JOIN pg_type t ON t.oid = atttypid,
         format('%s.%I (%s)', table_id::regclass, attname, format_type(atttypid, atttypmod)) label
    WHERE (recorded_layout()).last_id > CASE coalesce(nullif(typbasetype, 0), atttypid)::regtype
        WHEN 'smallint'::regtype THEN 32767 WHEN 'integer'::regtype THEN 2147483647
        WHEN 'real'::regtype THEN 1 << 24 WHEN 'double precision'::regtype THEN 1::bigint << 53 END;
    status := CASE WHEN detail IS NULL THEN 'ok' ELSE 'error' END;
    detail := coalesce(detail, 'no column that takes IDs is too narrow');
END $$;

CREATE FUNCTION snowflake_portable.check_state(OUT status text, OUT detail text)
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    movers CONSTANT text := (
        SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('word'::regclass, 'horizon'::regclass) AND grantee <> relowner AND privilege_type = 'UPDATE');
BEGIN
    status := 'warning';
    IF EXISTS (SELECT FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
               WHERE seqrelid = 'word'::regclass
                 AND (seqcache, seqincrement, seqcycle, relpersistence) <> (1, 1, false, 'p')) THEN
        status := 'error';
        detail := 'sequence snowflake_portable.word was altered. Make it LOGGED, CACHE 1, INCREMENT 1 and NO CYCLE.';
    ELSIF EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid IN (SELECT unmarked_sequences())) THEN
        detail := 'a subscription can set the generator''s sequences. If this database makes IDs, run snowflake.sql again.';
    ELSIF are_grants_lost() THEN
        detail := 'the database was restored without its grants. Run snowflake.sql again.';
    ELSIF NOT has_operator('same_layout') OR NOT has_operator('other_layout') THEN
        detail := 'the operators that compare layouts are missing. Run snowflake.sql again.';
    ELSIF movers IS NOT NULL THEN
        detail := format('%s may set the generator''s sequences. Run snowflake.sql again, which revokes that.', movers);
    ELSE
        status := 'ok';
        detail := format('portable, version %s', edition_version());
    END IF;
END $$;

CREATE FUNCTION @home@.snowflake_check() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE ROWS 5
BEGIN ATOMIC
    SELECT 'shard_id' AS name, * FROM check_shard()
    UNION ALL SELECT 'clock' AS name, * FROM check_clock()
    UNION ALL SELECT 'layout' AS name, * FROM check_layout()
    UNION ALL SELECT 'columns' AS name, * FROM check_columns()
    UNION ALL SELECT 'edition' AS name, * FROM check_state()
    UNION ALL SELECT * FROM pool_findings();
END;
