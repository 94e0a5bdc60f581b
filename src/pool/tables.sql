-- What the pool keeps: a record of its shards and period, and two unlogged tables. README.md has the
-- design. Every file here but extension*.sql is also part of the portable edition. Times are Unix ms.

-- A restore adds the keys after the rows, so the tables count as missing until it has got that far.
CREATE FUNCTION snowflake_internal.pool_exists() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN pg_catalog.to_regclass('snowflake_internal.pool_settings_pkey') IS NOT NULL
       AND pg_catalog.to_regclass('snowflake_internal.pool_spans_pkey') IS NOT NULL;

-- No publication carries an unlogged table. A crash empties it, and a standby cannot read it.
CREATE FUNCTION snowflake_internal.pool_create_tables() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    CREATE UNLOGGED TABLE snowflake_internal.pool_settings (
        is_the_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
        period_ms bigint NOT NULL,
        fence_ms bigint NOT NULL,  -- no new span starts before it
        history text NOT NULL,
        span_count bigint NOT NULL DEFAULT 0,  -- rows in the other table
        record_mark bigint);  -- the fingerprint of the record that these rows go with
    -- A shard that leaves the pool keeps its row, for the end of its last span. That end has no
    -- index, and the pages have room, so that a renewal stays within its page.
    CREATE UNLOGGED TABLE snowflake_internal.pool_spans (
        shard integer PRIMARY KEY,
        is_pooled boolean NOT NULL,
        end_ms bigint NOT NULL,
        start_ms bigint,
        renewed_from_ms bigint,  -- the end that the last caller passed
        reserved_ms bigint,
        holder text) WITH (fillfactor = 40);
    PERFORM pool_restrict();
    GRANT SELECT ON pool_settings, pool_spans TO PUBLIC;  -- any role may dump a database
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_create_tables() FROM PUBLIC;

-- Default privileges may have let other roles write or lock these.
CREATE FUNCTION snowflake_internal.pool_restrict() RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, oid::regclass,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY ('{pool_settings, pool_spans, pool_gate}'::text[]::regclass[])
          AND grantee <> relowner AND privilege_type <> 'SELECT'
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.pooled_shards() RETURNS int4multirange
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN (pool_definition()).shards;
END
$$;

-- Gives each of the shards a row, and keeps the ends of those that have one.
CREATE FUNCTION snowflake_internal.pool_add_rows(shards int4multirange) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    -- ON CONFLICT would lock every row that it meets, and so hold up renewals.
    UPDATE pool_spans SET is_pooled = true WHERE NOT is_pooled AND shard <@ shards;
    INSERT INTO pool_spans (shard, is_pooled, end_ms)
        SELECT generate_series(lower(run), upper(run) - 1), true, 0 FROM unnest(shards) run
        EXCEPT SELECT shard, true, 0 FROM pool_spans ORDER BY 1;
END
$$;
