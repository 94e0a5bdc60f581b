-- Version 1.2 kept the whole pool in logged tables, with no record. An update converts them. A
-- restored dump of 1.2 has them too, and its first grant or change converts them.

CREATE FUNCTION snowflake_internal.pool_has_logged_tables() RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN pg_relation_is_publishable(to_regclass('snowflake_internal.pool_spans')) IS TRUE
       AND pool_exists();
END
$$;

-- The tables keep their names and columns, for connections with 1.2's library and for a grant of
-- 1.2 that is waiting for the lock.
CREATE FUNCTION snowflake_internal.pool_convert_logged_tables() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp SET lock_timeout = '1s'
AS $$
DECLARE
    pool record;
    statement text;
    was_unbroken boolean;
BEGIN
    IF NOT pool_has_logged_tables() THEN
        RETURN;
    END IF;
    LOCK pool_spans, pool_settings;
    IF NOT pool_has_logged_tables() THEN
        RETURN;
    END IF;
    pool := pool_definition();
    was_unbroken := EXISTS (SELECT FROM pool_settings WHERE history = pool_history(xmin));
    -- Never 0, which would say that there has been no pool.
    PERFORM pool_extend_reach(greatest(1, max(end_ms) FILTER (WHERE is_pooled),
                                       (SELECT fence_ms FROM pool_settings)))
    FROM pool_spans;

    FOR statement IN
        SELECT format('ALTER PUBLICATION %I DROP TABLE %s', pubname, prrelid::regclass)
        FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
        WHERE prrelid = ANY ('{pool_settings, pool_spans}'::text[]::regclass[])
    LOOP
        EXECUTE statement;
    END LOOP;
    ALTER TABLE pool_spans SET UNLOGGED;
    ALTER TABLE pool_settings SET UNLOGGED, ADD record_mark bigint;
    PERFORM pool_restrict();

    -- Tables that were emptied hold no pool to record.
    IF pool.period_ms IS NOT NULL THEN
        PERFORM pool_write_record(pool.shards, pool.period_ms);
        PERFORM pool_record_history();
        UPDATE pool_settings SET history = '' WHERE NOT was_unbroken;
    END IF;
END
$$;
