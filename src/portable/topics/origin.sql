-- Telling this database from those that its schema or its data were copied from.

-- A copy of a server's files keeps the system identifier, but Neon names each branch.
CREATE FUNCTION snowflake_portable.origin() RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    marks text := concat_ws(' ', current_database(), current_setting('neon.timeline_id', true));
BEGIN
    IF has_function_privilege('pg_control_system()', 'EXECUTE') THEN
        marks := marks || ' ' || (pg_control_system()).system_identifier;
    END IF;
    RETURN ('x' || left(encode(sha256(convert_to(marks, 'UTF8')), 'hex'), 10))::bit(40)::bigint;
END $$;

-- The shard is kept twice, each time with the origin of the database that it was set in: in records,
-- which a schema diff can overwrite, and in sequences, which a data-only dump can.
CREATE FUNCTION snowflake_portable.marked_shard() RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT nullif(last_value >> 21, 0) - 1 FROM shard_mark);
END $$;

CREATE FUNCTION snowflake_portable.marked_origin() RETURNS bigint
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT last_value >> 21 FROM shard_origin);
END $$;

-- Where the two differ, the one that was set here wins. If that is both or neither, the result is NULL.
-- It is declared IMMUTABLE so that the planner calls it, and a call for an ID does not. Whatever
-- changes the answer also replaces a record, and that renews the plan.
CREATE FUNCTION snowflake_portable.choose_shard(shard bigint, set_in bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF (SELECT last_value >> 21 IN (0, shard + 1) FROM shard_mark) THEN
        RETURN shard;
    END IF;
    RETURN CASE WHEN (set_in = origin()) = (marked_origin() = origin()) THEN NULL
                WHEN set_in = origin() THEN shard ELSE marked_shard() END;
END $$;

CREATE FUNCTION snowflake_portable.database_shard() RETURNS bigint
    LANGUAGE sql STABLE RETURN choose_shard(recorded_shard(), recorded_origin());

-- RESTART, unlike setval, is undone by a rollback.
CREATE FUNCTION snowflake_portable.record_shard(shard bigint, set_in bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('ALTER SEQUENCE shard_mark RESTART %s', coalesce(shard + 1, 0) << 21);
    EXECUTE format('ALTER SEQUENCE shard_origin RESTART %s', set_in << 21);
    PERFORM write_record('recorded_shard', shard), write_record('recorded_origin', set_in);
END $$;

-- From PostgreSQL 19, a subscription FOR ALL SEQUENCES sets each sequence to the publisher's value,
-- unless the two are defined differently. So ours have a minimum of this database's own.
CREATE FUNCTION snowflake_portable.unmarked_sequences() RETURNS SETOF regclass
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT seqrelid::regclass FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid
    WHERE relnamespace = 'snowflake_portable'::regnamespace AND seqmin <> -origin()
      AND current_setting('server_version_num')::integer >= 190000;
END $$;

CREATE FUNCTION snowflake_portable.mark_sequences() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    sequence regclass;
BEGIN
    FOR sequence IN SELECT unmarked_sequences() LOOP
        IF sequence IN ('word'::regclass, 'horizon'::regclass) THEN
            PERFORM stop_generators();
        END IF;
        EXECUTE format('ALTER SEQUENCE %s MINVALUE %s', sequence, -origin());
    END LOOP;
END $$;
