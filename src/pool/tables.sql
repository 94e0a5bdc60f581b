-- The pool of shards on which applications make IDs. docs/pool.md has the rules. Every file here
-- but extension.sql is also part of the portable edition. Times are Unix ms.

CREATE FUNCTION snowflake_internal.pool_exists() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT to_regclass('snowflake_internal.pool_settings') IS NOT NULL
       AND to_regclass('snowflake_internal.pool_spans') IS NOT NULL
$$;

CREATE FUNCTION snowflake_internal.pool_create_tables() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    grantee text;
BEGIN
    CREATE TABLE snowflake_internal.pool_settings (
        is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
        period_ms bigint NOT NULL,
        fence_ms bigint NOT NULL,  -- no new span starts before it
        history text NOT NULL,
        span_count bigint NOT NULL DEFAULT 0);  -- rows in the other table
    -- A shard that leaves the pool keeps its row, for the end of its last span. That end has no
    -- index, and the pages have room, so that a renewal stays within its page.
    CREATE TABLE snowflake_internal.pool_spans (
        shard integer PRIMARY KEY,
        is_pooled boolean NOT NULL,
        end_ms bigint NOT NULL,
        start_ms bigint,
        renewed_from_ms bigint,  -- the end that the last caller passed
        reserved_ms bigint,
        holder text) WITH (fillfactor = 40);

    -- Default privileges may have let others write them. Any role may dump a database.
    FOR grantee IN
        SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) acl
        WHERE oid = 'snowflake_internal.pool_spans'::regclass AND acl.grantee <> relowner
    LOOP
        EXECUTE 'REVOKE ALL ON pool_settings, pool_spans FROM ' || grantee;
    END LOOP;
    GRANT SELECT ON pool_settings, pool_spans TO PUBLIC;

    IF EXISTS (SELECT FROM pg_publication WHERE puballtables) THEN
        RAISE WARNING 'a publication FOR ALL TABLES now carries the pool''s two tables'
            USING HINT = 'Its subscribers need them: call snowflake_set_pool(''none'') on each.';
    END IF;
END
$$;

-- Changes whenever grants may have been lost: at a restart, a promotion, a copy of the database,
-- and a restore, which gives the tables new files or the settings' row a new writer.
CREATE FUNCTION snowflake_internal.pool_history(writer xid) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), writer,
                     pg_relation_filepath('snowflake_internal.pool_settings'),
                     pg_relation_filepath('snowflake_internal.pool_spans'));
END
$$;

-- Follows each write of the settings, whose row then has this subtransaction as its xmin.
CREATE FUNCTION snowflake_internal.pool_record_history() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    UPDATE pool_settings
    SET history = pool_history(xmin), span_count = (SELECT count(*) FROM pool_spans)
    WHERE is_the_row;
END
$$;

-- False while a restore has brought only some of the tables' rows.
CREATE FUNCTION snowflake_internal.pool_is_whole() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pool_settings WHERE span_count <= (SELECT count(*) FROM pool_spans));
END
$$;

CREATE FUNCTION snowflake_internal.pooled_shards() RETURNS int4multirange
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF NOT pool_exists() THEN
        RETURN '{}';
    END IF;
    RETURN (SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}')
            FROM pool_spans WHERE is_pooled);
END
$$;

REVOKE ALL ON FUNCTION snowflake_internal.pool_create_tables() FROM PUBLIC;
REVOKE ALL ON FUNCTION snowflake_internal.pool_record_history() FROM PUBLIC;
