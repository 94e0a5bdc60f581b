-- Noticing that grants may have been lost, and going on after them.

-- It is only ever locked.
-- Since 1.3.
CREATE VIEW snowflake_internal.pool_gate AS SELECT;

-- The reach: a time by which every span has ended. It is all that a grant makes durable. In this
-- sequence and the next, the shift absorbs what a script adds to every sequence.
CREATE FUNCTION snowflake_internal.pool_reach_ms() RETURNS bigint
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN (SELECT last_value >> 19 FROM pool_reach);
END
$$;

-- It always writes, so that the caller's commit waits for the disk and the synchronous standbys.
CREATE FUNCTION snowflake_internal.pool_extend_reach(reach_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    stored bigint;
BEGIN
    LOCK pool_gate IN SHARE UPDATE EXCLUSIVE MODE;
    -- This is quicker than a query, but NULL for a sequence that has been restarted.
    stored := pg_sequence_last_value('pool_reach');
    IF stored IS NULL THEN
        stored := pool_reach_ms() << 19;
    END IF;
    stored := setval('pool_reach', greatest(stored, reach_ms << 19));
    -- Only a rollback gives up a lock before the commit. It undoes nothing in a sequence.
    RAISE SQLSTATE '55S99';
EXCEPTION WHEN SQLSTATE '55S99' THEN
END
$$;

-- It has 41 bits, and the highest is set. Hash partitions rely on this hash, so no version changes it,
-- and for integers it is the same on every machine. That of no shards ignores its seed.
CREATE FUNCTION snowflake_internal.pool_fingerprint(shards int4multirange, period_ms bigint)
    RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
    RETURN (pg_catalog.hash_multirange_extended(shards, period_ms) # period_ms)
           & 1099511627775 | 1099511627776;

CREATE FUNCTION snowflake_internal.pool_is_marked(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN (SELECT last_value >> 21 FROM pool_mark) = fingerprint;
END
$$;

-- The record is part of the schema, so it also reaches databases that must not grant its shards. It
-- counts only if the data names it too. Either place will do: a crash empties the table, and a seed
-- file can set the sequence.
CREATE FUNCTION snowflake_internal.pool_was_set_here(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF fingerprint IS NULL OR NOT pool_exists() THEN
        RETURN false;
    ELSIF pool_is_marked(fingerprint) OR pool_has_logged_tables() THEN
        RETURN true;
    ELSIF pg_is_in_recovery() THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pool_settings WHERE record_mark = fingerprint);
END
$$;

-- Changes whenever grants may have been lost: at a restart, a copy of the database, and a restore,
-- which gives the tables new files or the settings' row a new writer.
CREATE FUNCTION snowflake_internal.pool_history(writer xid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), writer,
                     pg_relation_filepath('snowflake_internal.pool_settings'),
                     pg_relation_filepath('snowflake_internal.pool_spans'));
END
$$;

CREATE FUNCTION snowflake_internal.pool_is_unbroken(fingerprint bigint) RETURNS boolean
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pool_settings WHERE record_mark = fingerprint AND history = pool_history(xmin));
END
$$;

-- NULL unless the pool is unbroken and marked. Every grant asks, so this is one query.
CREATE FUNCTION snowflake_internal.pool_valid_fence_ms(fingerprint bigint, OUT fence_ms bigint)
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    SELECT s.fence_ms INTO fence_ms FROM pool_settings s
    WHERE record_mark = fingerprint AND history = pool_history(xmin)
      AND record_mark = (SELECT last_value >> 21 FROM pool_mark);
END
$$;

-- False if rows have been deleted, or a restore has brought only some of them.
CREATE FUNCTION snowflake_internal.pool_is_whole() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pool_settings WHERE span_count <= (SELECT count(*) FROM pool_spans));
END
$$;

-- The last step of every change. It says that the record is this database's and that the tables know
-- of every span, and puts what they know into the reach.
CREATE FUNCTION snowflake_internal.pool_record_history() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    fingerprint CONSTANT bigint := (SELECT pool_fingerprint(shards, period_ms) FROM pool_definition());
BEGIN
    -- The first update makes this subtransaction the row's xmin.
    UPDATE pool_settings SET span_count = (SELECT count(*) FROM pool_spans) WHERE is_the_row;
    UPDATE pool_settings SET history = pool_history(xmin), record_mark = fingerprint WHERE is_the_row;
    IF NOT pool_is_marked(fingerprint) THEN
        -- RESTART, unlike setval, is undone by a rollback.
        EXECUTE format('ALTER SEQUENCE pool_mark RESTART %s', fingerprint << 21);
    END IF;
    PERFORM pool_extend_reach(greatest(fence_ms, (SELECT max(end_ms) FROM pool_spans WHERE is_pooled)))
    FROM pool_settings;
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_record_history() FROM PUBLIC;

-- Changes of the pool take turns, and each sees the record that the last one wrote. Grants do not wait.
CREATE FUNCTION snowflake_internal.pool_lock_settings() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    LOCK pool_spans IN ROW EXCLUSIVE MODE;
    LOCK pool_settings IN SHARE UPDATE EXCLUSIVE MODE;
    INSERT INTO pool_settings (period_ms, fence_ms, history) VALUES (0, 0, '') ON CONFLICT DO NOTHING;
END
$$;

-- If grants may have been lost, keeps new spans from starting within the period, and puts back the
-- rows that are missing. The settings must be locked.
CREATE FUNCTION snowflake_internal.pool_recover(longest_period_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    pool CONSTANT record := pool_definition();
    reach_ms CONSTANT bigint := pool_reach_ms();
    now_ms CONSTANT bigint := pool_clock();
BEGIN
    IF pool_is_unbroken(pool_fingerprint(pool.shards, pool.period_ms)) AND pool_is_whole() THEN
        RETURN;
    END IF;
    -- A fence from a clock that is known to be slow would fall short.
    IF now_ms + longest_period_ms < reach_ms THEN
        PERFORM pool_refuse_clock(now_ms, reach_ms - longest_period_ms);
    END IF;
    UPDATE pool_settings
    SET period_ms = longest_period_ms, fence_ms = greatest(fence_ms, now_ms + longest_period_ms)
    WHERE is_the_row;
    PERFORM pool_add_rows(pool.shards);
END
$$;
