-- Seals. src/sharding/triggers/seal.h tells what their triggers' arguments are.

CREATE FUNCTION snowflake_internal.refuse_sealed() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_refuse_sealed' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The triggers' WHEN. The server reads that anew for each statement, and snowflake_shard_filter's
-- operators would take it three times as long.
CREATE FUNCTION snowflake_internal.in_shards(shards text, key bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_in_shards' LANGUAGE c STABLE PARALLEL SAFE;
CREATE FUNCTION snowflake_internal.in_shards(shards text, old_key bigint, new_key bigint)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_in_shards' LANGUAGE c STABLE PARALLEL SAFE;
GRANT EXECUTE ON FUNCTION snowflake_internal.in_shards(text, bigint),
    snowflake_internal.in_shards(text, bigint, bigint) TO PUBLIC;

CREATE FUNCTION snowflake_internal.seal_arguments(arguments bytea,
        OUT shards int4multirange, OUT mark text, OUT subscription text)
    AS 'MODULE_PATHNAME', 'snowflake_seal_arguments' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- A row for each seal on each table, partitions included. `stem` starts its triggers' names.
-- A partition that came late has no guard against TRUNCATE, and no way to get a sealed row.
CREATE FUNCTION snowflake_internal.seals()
    RETURNS TABLE (relation regclass, stem text, column_name name, shards int4multirange, mark text,
                   subscription text, is_copy boolean, is_inherited boolean, is_whole boolean,
                   is_late boolean)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 5
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT tgrelid::regclass, stem, min(key.attname), shards, mark, subscription,
           (SELECT own_mark()::text) NOT IN (mark, '0'),
           bool_or(tgparentid <> 0),
           bool_and(tgenabled = 'A') AND count(key.attname) = 3
               AND (count(*) = 4 OR bool_or(tgparentid <> 0)),
           count(*) = 3
    FROM pg_depend d JOIN pg_trigger t ON t.oid = d.objid
    -- The column that its WHEN reads, as in column_of() of seal.cpp. pg_depend has it only for the
    -- topmost of a partitioned table's triggers. This goes by the text of a Var in outfuncs.c.
    LEFT JOIN LATERAL (
        SELECT attname FROM pg_attribute
        WHERE (attrelid, attnum) = (tgrelid, substring(tgqual::text FROM ':varattno (\d+)')::smallint)
        LIMIT 1) key ON true,
    seal_arguments(tgargs), regexp_replace(tgname, '_[a-z]+$', '') stem
    WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, 'refuse_sealed()'::regprocedure)
      AND d.classid = 'pg_trigger'::regclass AND shards IS NOT NULL
    GROUP BY tgrelid, stem, shards, mark, subscription
$$;

-- The statements that leave one seal with exactly these shards, which may be none. Dropping a trigger
-- waits for readers too, so a move leaves it empty at first, and drops it later.
CREATE FUNCTION snowflake_internal.seal_statements(root regclass, stem text, column_name name,
        shards int4multirange, mark text, subscription text, may_drop boolean)
    RETURNS SETOF text LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    WITH triggers AS (
        -- After the row is written, no other trigger can change its key.
        SELECT root AS relation, event, 'AFTER' AS timing,
               format('ROW WHEN (snowflake_internal.in_shards(%L, %s))', shard_list(shards),
                      format(keys, column_name)) AS scope
        FROM (VALUES ('INSERT', 'NEW.%I'), ('UPDATE', 'OLD.%I, NEW.%1$I'), ('DELETE', 'OLD.%I'))
            row_events(event, keys)
        UNION ALL
        SELECT member, 'TRUNCATE', 'BEFORE', 'STATEMENT' FROM table_tree(root) WHERE kind <> 'f')
    SELECT statement
    FROM triggers, format('%I', stem || '_' || lower(event)) name, unnest(
        CASE WHEN NOT (isempty(shards) AND may_drop) THEN ARRAY[
            format('CREATE OR REPLACE TRIGGER %s %s %s ON %s FOR EACH %s '
                   'EXECUTE FUNCTION snowflake_internal.refuse_sealed(%L, %L, %L)',
                   name, timing, event, relation, scope, shard_list(shards), mark, subscription),
            format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %s', relation, name)]
        ELSE ARRAY[format('DROP TRIGGER IF EXISTS %s ON %s', name, relation)] END
    ) WITH ORDINALITY step(statement, number)
    WHERE number = 1 OR NOT isempty(shards)
    ORDER BY relation <> root, relation::text COLLATE "C", event, number
$$;

CREATE FUNCTION snowflake_internal.lock_for_seal(relations regclass[], is_exclusive boolean)
    RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_lock_for_seal' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- A seal that a crash could take back would be none.
CREATE FUNCTION snowflake_internal.run_durably(statements text[]) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    IF current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    FOREACH statement IN ARRAY statements LOOP
        EXECUTE statement;
        RETURN NEXT statement;
    END LOOP;
END
$$;

-- No seal stops an application that has reserved one of the shards, here or in another database.
CREATE FUNCTION snowflake_internal.pool_obstacles(shards int4multirange)
    RETURNS TABLE (problem text, remedy text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    WITH notes AS (SELECT * FROM pool_read_notes(pool_recorded_note()))
    SELECT format('the pool has shards %s', show_shards(shards * pooled)),
           'Applications make IDs on them. Take them out with snowflake_set_pool().'
    FROM (SELECT pooled_shards() UNION SELECT pooled FROM notes WHERE is_kept) pools(pooled)
    WHERE shards && pooled
    UNION
    SELECT format('applications may still have shards %s, which have left the pool', show_shards(shards * removed)),
           format('Wait until %s, when their reservations have ended.', pool_time(removed_end_ms))
    FROM notes WHERE shards && removed AND removed_end_ms > pool_ms(clock_timestamp())
$$;

-- What makes a seal of these keys no seal of the shards. It reads only the catalog.
CREATE FUNCTION snowflake_internal.seal_obstacles(shards int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS TABLE (name text, problem text, remedy text)
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT 'references',
           format('%s refers to %s, and is not in keys', child, parent),
           format('Add its key, or drop the constraint %I.', link)
    FROM move_links(shards, keys)
    WHERE child_moves IS NULL AND NOT EXISTS (
        SELECT FROM seals() s WHERE s.relation = child AND s.shards @> seal_obstacles.shards)
    UNION ALL
    SELECT 'shards', problem, remedy FROM pool_obstacles(shards)
    UNION ALL
    SELECT 'tables', format('Citus manages %s', relation), 'Move its shards with Citus.'
    FROM unnest(keys) WHERE is_citus_table(relation)
$$;

-- The rows under a subscription's seal count as a copy, and can be removed. So it takes in no others.
CREATE FUNCTION snowflake_internal.require_no_own_rows(sealed int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS void LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
DECLARE
    culprit regclass;
BEGIN
    SELECT leaf INTO culprit FROM move_leaves(keys) k, LATERAL (
        SELECT sealed - coalesce(range_agg(run), '{}') FROM seals() s, unnest(s.shards) run
        WHERE s.relation = leaf AND subscription <> '' AND NOT is_copy) added(shards)
    WHERE CASE WHEN NOT isempty(shards)
               THEN has_rows(rows_of(leaf), shard_filter(format('%I', column_name), shards)) END;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot seal for a subscription: %s has rows of shards %s', culprit,
                             show_shards(sealed)),
            HINT = 'A target must start with no rows of the shards. Check that you are connected to the target.';
    END IF;
END
$$;

-- The shards join the key's seal of the same kind, and leave its others.
CREATE FUNCTION snowflake_internal.sealing(sealed int4multirange, keys snowflake_internal.move_key[],
        admitted text, may_drop boolean)
    RETURNS text[] LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT settle_mark();
    WITH standing AS (
        SELECT *, NOT is_copy AND subscription = admitted AS is_joined
        FROM unnest(keys) JOIN seals() USING (relation, column_name) WHERE NOT is_inherited
    ), wanted AS (
        SELECT relation, column_name, stem, shards - sealed AS shards, mark, subscription
        FROM standing WHERE NOT is_joined AND shards && sealed
        UNION ALL
        SELECT k.relation, k.column_name,
               coalesce(stem, 'snowflake_seal_' || left(gen_random_uuid()::text, 8)),
               coalesce(shards, '{}') + sealed, own_mark()::text, admitted
        FROM unnest(keys) k LEFT JOIN standing s ON s.relation = k.relation AND is_joined)
    SELECT ARRAY(SELECT seal_statements(relation, stem, column_name, shards, mark, subscription, may_drop)
                 FROM wanted)
$$;

CREATE FUNCTION snowflake_internal.unsealing(opened int4multirange, keys snowflake_internal.move_key[],
        may_drop boolean)
    RETURNS text[] LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
    SELECT ARRAY(
        SELECT seal_statements(member, stem, coalesce(s.column_name, k.column_name), shards - opened,
                               mark, subscription, may_drop)
        FROM unnest(keys) k, table_tree(k.relation) JOIN seals() s ON s.relation = member
        WHERE (shards && opened OR isempty(shards) AND may_drop) AND NOT is_inherited)
$$;

-- Drops one table's empty seals. False if there are none left.
CREATE FUNCTION snowflake_internal.drop_empty_seal() RETURNS boolean
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off AS $$
DECLARE
    key CONSTANT move_key := ROW(relation, coalesce(column_name, '')) FROM seals()
        WHERE isempty(shards) AND NOT is_inherited LIMIT 1;
BEGIN
    IF key IS NULL THEN RETURN false; END IF;
    PERFORM lock_for_seal(ARRAY[key.relation], true);
    PERFORM run_durably(unsealing('{}', ARRAY[key], true));
    RETURN true;
END
$$;

CREATE FUNCTION snowflake_internal.seal(sealed int4multirange, keys snowflake_internal.move_key[],
        admitted text)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    obstacle record;
BEGIN
    PERFORM require_read_committed();
    FOR obstacle IN SELECT * FROM seal_obstacles(sealed, keys) ORDER BY problem LOOP
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot seal: ' || obstacle.problem, HINT = obstacle.remedy;
    END LOOP;
    -- This is the drain. Readers go on, unless another seal may have to be dropped.
    PERFORM lock_for_seal(ARRAY(SELECT relation FROM unnest(keys)), EXISTS (
        SELECT FROM unnest(keys) JOIN seals() USING (relation) WHERE shards && sealed));
    PERFORM require_no_move(sealed);
    IF admitted <> '' THEN
        PERFORM require_no_own_rows(sealed, keys);
    END IF;
    RETURN QUERY SELECT run_durably(sealing(sealed, keys, admitted, true));
END
$$;

CREATE FUNCTION @extschema@.snowflake_seal(shards text, keys text[], subscription name = NULL)
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT snowflake_internal.seal(snowflake_internal.parse_shards(shards),
        snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true)),
        coalesce(subscription::text, ''::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_seal(text, text[], name)
    IS 'refuse every write to the rows of these shards';

CREATE FUNCTION snowflake_internal.unseal(opened int4multirange, keys snowflake_internal.move_key[])
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
DECLARE
    culprit regclass;
BEGIN
    PERFORM require_read_committed();
    PERFORM lock_for_seal(ARRAY(SELECT relation FROM unnest(keys)), true);
    PERFORM require_no_move(opened);
    SELECT relation INTO culprit FROM unnest(keys) JOIN seals() USING (relation)
    WHERE is_inherited AND shards && opened;
    IF FOUND THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot unseal partition %s, whose seal is on its partitioned table', culprit),
            HINT = 'Name that table in keys, as snowflake_seal() did.';
    END IF;
    RETURN QUERY SELECT run_durably(unsealing(opened, keys, true));
END
$$;

CREATE FUNCTION @extschema@.snowflake_unseal(shards text, keys text[])
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT snowflake_internal.unseal(snowflake_internal.parse_shards(shards),
        snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true)));
END;
COMMENT ON FUNCTION @extschema@.snowflake_unseal(text, text[])
    IS 'allow writes to the rows of these shards again';
