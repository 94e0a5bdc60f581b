-- What the server's other databases know of this one's pool. They cannot read its tables or its
-- record, so its list is also in the database's setting snowflake_pool.shards.

CREATE FUNCTION snowflake_internal.pool_announced_list() RETURNS text
    LANGUAGE sql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT split_part(setting, '=', 2)
    FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) setting
    WHERE datname = current_database() AND setrole = 0 AND setting ^@ 'snowflake_pool.shards='
$$;

-- Reads what shard_list() writes. Unlike parse_shards(), it takes shards that only another
-- database's layout has.
CREATE FUNCTION snowflake_internal.pool_noted_shards(list text) RETURNS int4multirange
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    shards int4multirange := '{}';
    run text;
BEGIN
    FOREACH run IN ARRAY coalesce(string_to_array(nullif(list, 'none'), ','), '{}') LOOP
        shards := shards + int4multirange(
            int4range(split_part(run, '-', 1)::integer, split_part(run, '-', -1)::integer, '[]'));
    END LOOP;
    RETURN shards;
END
$$;

-- Spans outlive a shard's time in the pool, the server's memory, and even their database. So each
-- pool has a note among the settings of all roles, which stays when the database is dropped:
--
--     snowflake_pool.note_<database's oid> = '<pooled> <reach_ms> <removed> <removed_end_ms>'
--
-- No span on the pooled shards ends more than reach_ms after the clock. This gives the latest
-- notes, each after the oid and whether that database still answers for it.
CREATE FUNCTION snowflake_internal.pool_notes() RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_pool_notes' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The notes' fields, and those of this database's record if that is passed.
CREATE FUNCTION snowflake_internal.pool_read_notes(recorded text)
    RETURNS TABLE (database oid, is_own boolean, is_kept boolean, pooled int4multirange,
        reach_ms bigint, removed int4multirange, removed_end_ms bigint)
    LANGUAGE sql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT field[1]::oid, field[1]::oid = here.oid, field[2]::boolean, pool_noted_shards(field[3]),
           field[4]::bigint, pool_noted_shards(field[5]), field[6]::bigint
    FROM pg_database here, unnest(pool_notes() || (here.oid || ' t ' || recorded)) line,
         string_to_array(line, ' ') field
    WHERE datname = current_database() AND line IS NOT NULL
$$;

-- A note of these shards, and of the removed ones whose spans have not ended.
CREATE FUNCTION snowflake_internal.pool_note(shards int4multirange, reach_ms bigint) RETURNS text
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    now_ms CONSTANT bigint := pool_ms(clock_timestamp());
BEGIN
    RETURN (SELECT concat_ws(' ', shard_list(shards), reach_ms,
                             shard_list(coalesce(range_agg(int4range(shard, shard + 1)), '{}')),
                             coalesce(max(end_ms), 0))
            FROM pool_spans WHERE NOT is_pooled AND end_ms > now_ms);
END
$$;

-- Takes on spans that this database's tables do not know of, which end by until_ms.
CREATE FUNCTION snowflake_internal.pool_inherit(shards int4multirange, until_ms bigint,
        now_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    pooled CONSTANT int4multirange :=
        (SELECT coalesce(range_agg(int4range(shard, shard + 1)), '{}') FROM pool_spans WHERE is_pooled);
BEGIN
    IF until_ms <= now_ms THEN
        RETURN;
    END IF;
    -- Grants go on behind a fence, but only if it is within the period.
    UPDATE pool_settings SET fence_ms = greatest(fence_ms, until_ms)
    WHERE shards && pooled AND until_ms <= now_ms + period_ms;
    IF FOUND THEN
        shards := shards - pooled;
    END IF;
    UPDATE pool_spans SET end_ms = until_ms WHERE shard <@ shards AND end_ms < until_ms;
    INSERT INTO pool_spans (shard, is_pooled, end_ms)
        SELECT generate_series(lower(run), upper(run) - 1), false, until_ms FROM unnest(shards) run
        EXCEPT SELECT shard, false, until_ms FROM pool_spans;
END
$$;
REVOKE ALL ON FUNCTION snowflake_internal.pool_inherit(int4multirange, bigint, bigint) FROM PUBLIC;

-- Inherits what the notes say of the pool's shards, and all that no other database answers for.
-- Then writes this database's note. Citus must not copy it, as each node has its own.
CREATE FUNCTION snowflake_internal.pool_exchange_notes(shards int4multirange, removed int4multirange,
        limit_ms bigint) RETURNS void
    LANGUAGE plpgsql SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET citus.enable_alter_role_set_propagation = off
AS $$
DECLARE
    now_ms CONSTANT bigint := pool_clock();
    here CONSTANT oid := (SELECT oid FROM pg_database WHERE datname = current_database());
    -- Until the commit, grants go by the period in the record.
    own_period_ms CONSTANT bigint :=
        greatest((pool_definition()).period_ms, (SELECT period_ms FROM pool_settings));
    note record;
    own_note text;
BEGIN
    -- After a restore on another server, the record stands in for this database's own note.
    FOR note IN SELECT * FROM pool_read_notes(pool_recorded_note()) LOOP
        IF note.is_own THEN
            -- A crash or a restore may have taken their rows. The fence covers the pooled ones as
            -- far as it goes.
            PERFORM pool_inherit(note.pooled - shards - removed,
                                 least(now_ms + note.reach_ms, limit_ms), now_ms);
            PERFORM pool_inherit(CASE WHEN note.removed_end_ms > now_ms + own_period_ms
                                      THEN note.removed ELSE note.removed - shards END,
                                 least(note.removed_end_ms, limit_ms), now_ms);
        ELSIF note.is_kept THEN
            PERFORM pool_inherit(note.removed * shards, note.removed_end_ms, now_ms);
        ELSE
            PERFORM pool_inherit(note.pooled, now_ms + note.reach_ms, now_ms);
            PERFORM pool_inherit(note.removed, note.removed_end_ms, now_ms);
            EXECUTE format('ALTER ROLE ALL RESET snowflake_pool.note_%s', note.database);
        END IF;
    END LOOP;

    own_note := pool_note(shards, greatest(own_period_ms,
        (SELECT fence_ms FROM pool_settings) - now_ms,
        (SELECT max(end_ms) FROM pool_spans WHERE is_pooled) - now_ms));
    IF own_note LIKE 'none % none 0' THEN
        EXECUTE format('ALTER ROLE ALL RESET snowflake_pool.note_%s', here);
    ELSE
        EXECUTE format('ALTER ROLE ALL SET snowflake_pool.note_%s = %L', here, own_note);
    END IF;
END
$$;
