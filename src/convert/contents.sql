-- What a key holds already. Old keys must get no time, and new IDs must be above all that is there.

CREATE FUNCTION snowflake_internal.convert_is_indexed(c snowflake_internal.convert_column) RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_index WHERE (indrelid, indkey[0]) = (c.relation, c.number) AND indisvalid
                     AND indpred IS NULL AND pg_index_column_has_property(indexrelid, 1, 'orderable'));
END
$$;

-- The key's largest value, its values on either side of `border`, and where its sequence stands.
CREATE FUNCTION snowflake_internal.convert_extremes(c snowflake_internal.convert_column, border bigint,
        path text, OUT largest bigint, OUT below bigint, OUT above bigint, OUT counter bigint)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    sequence CONSTANT regclass := min(s::oid) FROM convert_sequences(c.relation, c.number) s, pg_class t
                                  WHERE t.oid = c.relation AND has_sequence_privilege(t.relowner, s, 'SELECT');
    found_values bigint[];
BEGIN
    found_values := convert_evaluate(c.relation, format(
        CASE WHEN c.is_widened THEN 'SELECT ARRAY[(SELECT max(%1$I) FROM %2$s), NULL, NULL, %4$s]'
             ELSE 'SELECT ARRAY[(SELECT max(%1$I) FROM %2$s), (SELECT max(%1$I) FROM %2$s WHERE %1$I < %3$s),
                                (SELECT min(%1$I) FROM %2$s WHERE %1$I >= %3$s), %4$s]' END,
        c.name, c.relation, border,
        coalesce('(SELECT last_value FROM ' || sequence || ' WHERE is_called)', 'NULL')), path);
    SELECT found_values[1], found_values[2], found_values[3], found_values[4] INTO largest, below, above, counter;
END
$$;

-- What a key's default would give now, or null if it has none or fails.
CREATE FUNCTION snowflake_internal.convert_sample(c snowflake_internal.convert_column, path text)
    RETURNS bigint LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    RETURN convert_evaluate(c.relation, 'SELECT (' || c.expression || ')::bigint', path);
EXCEPTION WHEN OTHERS THEN RETURN NULL;
END
$$;

CREATE FUNCTION snowflake_internal.convert_read(c snowflake_internal.convert_column, online boolean, path text)
    RETURNS snowflake_internal.convert_content LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    recent CONSTANT bigint := first_id(clock_timestamp() - interval '1 hour');
    soon CONSTANT bigint := first_id(clock_timestamp() + interval '1 hour');
    counted CONSTANT bigint := largest_small_key() + 1;
    source CONSTANT oid := (convert_default_call(c.relation, c.number)).function;
    content convert_content;
    seen record;
    sample bigint;
    are_ids boolean;
BEGIN
    content.label := c.label;
    BEGIN
        -- A narrow type's limit will do, where reading would take more rights, or a scan in the swap.
        IF online AND c.is_widened AND NOT convert_is_indexed(c) THEN RAISE insufficient_privilege; END IF;
        seen := convert_extremes(c, counted, path);
    EXCEPTION WHEN insufficient_privilege THEN
        IF NOT c.is_widened THEN
            content.obstacle := convert_problem('42501', c.label, format('cannot be read in full: %s', SQLERRM),
                                                'Run the conversion as its owner, with BYPASSRLS if it forces row security.');
        ELSIF EXISTS (SELECT FROM convert_family(c.relation) t WHERE pg_relation_size(t) > 0) THEN
            content.largest_old := type_limit(c.type, -1);
        END IF;
        RETURN content;
    END;
    content.largest := seen.largest;

    IF seen.above IS NULL OR seen.largest >= soon OR seen.largest <= old_keys() THEN
        are_ids := false;
    ELSIF c.identity <> '' OR source = 'nextval'::regproc THEN
        -- Unless an application has been giving IDs, which the sequence never came near.
        are_ids := seen.largest >= recent AND coalesce(seen.counter, 0) < counted;
    ELSIF seen.largest >= recent OR source = ANY (generators()) THEN
        are_ids := true;
    ELSE
        sample := convert_sample(c, path);
        are_ids := CASE WHEN sample < soon THEN sample >= recent END;
    END IF;

    IF are_ids THEN
        content.largest_old := seen.below;
        content.smallest_id := seen.above;
    ELSIF NOT are_ids AND seen.largest >= first_id(clock_timestamp()) THEN
        content.obstacle := convert_problem('55000', c.label,
            format('has the largest value %s, which is above the IDs that this layout makes now', seen.largest),
            'If the values are Snowflake IDs, set their layout first. For Instagram''s function, that is '
            'snowflake_set_layout(''instagram'').');
    ELSIF NOT are_ids THEN
        -- An application may still hold a value that it took from the sequence.
        content.largest_old := greatest(seen.largest, CASE WHEN seen.counter < counted THEN seen.counter END);
    ELSE
        content.obstacle := convert_problem('55000', c.label,
            format('may hold IDs of this layout or old keys: its largest value, %s, would be from %s',
                   seen.largest, time_of(seen.largest)),
            format('If that is when its row was made, run "ALTER TABLE %s ALTER COLUMN %I SET DEFAULT '
                   'snowflake_id()". If not, run snowflake_set_old_keys(%s). Then convert.',
                   c.relation, c.name, seen.largest));
    END IF;
    RETURN content;
END
$$;

CREATE FUNCTION snowflake_internal.convert_contents(request snowflake_internal.convert_request)
    RETURNS snowflake_internal.convert_content[] LANGUAGE sql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT ARRAY(SELECT convert_read(c, request.online, request.path) FROM unnest(request.columns) c
                 WHERE c.needs_default AND c.type = ANY ('{smallint,integer,bigint}'::regtype[]))
$$;

CREATE FUNCTION snowflake_internal.convert_bound(request snowflake_internal.convert_request)
    RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT max(largest_old) FROM unnest(request.contents) WHERE largest_old > old_keys()
$$;

CREATE FUNCTION snowflake_internal.convert_content_obstacles(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    bound CONSTANT bigint := convert_bound(request);
BEGIN
    RETURN QUERY SELECT (obstacle).* FROM unnest(request.contents) WHERE (obstacle).code IS NOT NULL;
    RETURN QUERY
    SELECT '42501', label,
           format('has the largest value %s, which is from %s, ahead of the clock', largest, time_of(largest)),
           'Wait until then, or run the conversion with EXECUTE on snowflake_advance().'
    FROM unnest(request.contents)
    WHERE (obstacle).code IS NULL AND largest >= first_id(clock_timestamp() + interval '1 second')
      AND NOT has_function_privilege(convert_advance(), 'EXECUTE');
    IF bound IS NULL THEN
        RETURN;
    ELSIF NOT may_set_old_keys() THEN
        RETURN QUERY
        SELECT '42501', label, format('has keys up to %s, which must be recorded as old keys', largest_old),
               'Run the conversion with EXECUTE on snowflake_set_old_keys().'
        FROM unnest(request.contents) WHERE largest_old = bound;
        RETURN;
    END IF;
    RETURN QUERY
    SELECT '55000', label,
           format('holds IDs that would lose their time, since the old keys of %s reach %s',
                  (SELECT min(k.label) FROM unnest(request.contents) k WHERE k.largest_old = bound), bound),
           format('To accept that, run snowflake_set_old_keys(%s) first. Or leave that key out.', bound)
    FROM (SELECT label FROM unnest(request.contents) WHERE smallest_id <= bound
          UNION SELECT unnest(ids_at_or_below(bound))) swallowed(label);
END
$$;

CREATE FUNCTION snowflake_internal.convert_content_steps(request snowflake_internal.convert_request)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET extra_float_digits = 3 SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET standard_conforming_strings = on
AS $$
DECLARE
    largest CONSTANT bigint := max(k.largest) FROM unnest(request.contents) k;
BEGIN
    RETURN NEXT convert_step('old keys', 0,
        'SELECT snowflake_internal.raise_old_keys(' || convert_bound(request) || '::bigint)');
    IF largest IS NULL OR largest < first_id(clock_timestamp() - interval '1 hour') THEN
        RETURN;
    ELSIF has_function_privilege(convert_advance(), 'EXECUTE') THEN
        RETURN NEXT convert_step('clear', 0, format('SELECT %s(%s::bigint)', convert_advance()::regproc, largest));
    ELSE
        RETURN NEXT convert_step('clear', 0, format('SELECT pg_catalog.pg_sleep_until(%L)',
            time_of(first_id(time_of(largest) + interval '1 ms'))));
    END IF;
END
$$;
