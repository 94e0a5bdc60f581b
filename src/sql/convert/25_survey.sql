-- One warning stands for many objects where the remedy is the same.
CREATE FUNCTION @extschema@.snowflake_convert_some(labels text[]) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT array_to_string(s[1:3], ', ')
           || CASE WHEN cardinality(s) > 3 THEN ' and ' || (cardinality(s) - 3)::text || ' more' ELSE '' END
    FROM (SELECT ARRAY(SELECT DISTINCT l COLLATE "C" FROM unnest(labels) l ORDER BY 1)) sorted(s);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_some(text[])
    IS 'internal: the first few of some names, and how many more there are';

-- A bound that no old key reaches. A bigint's is twice its largest, since it is still growing.
CREATE FUNCTION @extschema@.snowflake_convert_old_keys(keys @extschema@.snowflake_convert_column[])
    RETURNS TABLE (label text, bound bigint) LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT k.label, 2147483647 FROM @extschema@.snowflake_convert_details(keys) k
    WHERE k.is_widened AND (pg_relation_size(k.relation) > 0 OR EXISTS (
        SELECT FROM pg_partition_tree(CASE WHEN NOT k.is_leaf THEN k.relation END) t
        WHERE pg_relation_size(t.relid) > 0))
    UNION ALL
    SELECT k.label, greatest(2147483647, 2 * k.largest) FROM @extschema@.snowflake_convert_details(keys) k
    WHERE (k.identity <> '' OR k.expression LIKE 'nextval(%')
      AND k.largest < @extschema@.snowflake_first_id(now()) / 2;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_old_keys(@extschema@.snowflake_convert_column[])
    IS 'internal: the keys that hold values from a sequence';

CREATE FUNCTION @extschema@.snowflake_convert_warnings(
        columns @extschema@.snowflake_convert_column[], shard bigint, online boolean)
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp SET jit = off
BEGIN ATOMIC
    WITH new_keys AS MATERIALIZED (
        SELECT list, @extschema@.snowflake_convert_aliases(list) AS aliases
        FROM (SELECT @extschema@.snowflake_convert_new_keys(columns) OFFSET 0) k(list)
        WHERE cardinality(list) > 0
    ), linked AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_details(columns)
    ), warnings(turn, object, problem, remedy) AS (
        SELECT 1, 'snowflake.shard_id', 'is not set, and an insert fails wherever it is not',
               'Set it for the server, the database or the application''s role, or give a shard.'
        FROM new_keys WHERE shard IS NULL AND coalesce(current_setting('snowflake.shard_id', true), '') = ''
        UNION ALL
        SELECT 2, w.* FROM new_keys, @extschema@.snowflake_convert_loose_columns(columns, aliases) w
        UNION ALL
        SELECT 3, w.* FROM new_keys, @extschema@.snowflake_convert_narrow_functions(columns, aliases) w
        UNION ALL
        SELECT 4, w.* FROM new_keys, @extschema@.snowflake_convert_sequence_users(list) w
        UNION ALL
        SELECT 5, pg_describe_object('pg_class'::regclass, c.relation, g),
               format('is a narrow column generated from %s', c.label),
               'Change its type to bigint if it grows with the key.'
        FROM new_keys, linked c, @extschema@.snowflake_convert_generated_from(c.relation::oid, c.number) g
        WHERE NOT c.is_widened AND NOT c.is_inherited AND (
            SELECT atttypid IN ('smallint'::regtype, 'integer'::regtype) FROM pg_attribute
            WHERE (attrelid, attnum) = (c.relation, g))
        UNION ALL
        SELECT 6, format('publication %I', p.publication),
               format('sends %s, which a subscriber may have as a narrower type',
                      @extschema@.snowflake_convert_some(array_agg(c.label))),
               'Widen the columns on every subscriber first.' || CASE WHEN online THEN format(
                   ' Unless a column list leaves them out, also add these there as bigint, and drop '
                   'them afterwards: %s.',
                   string_agg(DISTINCT format('%s.%I', coalesce(pg_partition_root(c.relation), c.relation),
                                              c.shadow), ', ')) ELSE '' END
        FROM linked c JOIN @extschema@.snowflake_convert_publications() p ON p.relation = c.relation
        WHERE c.is_widened GROUP BY p.publication
        UNION ALL
        SELECT 7, @extschema@.snowflake_convert_some(array_agg(o.label)),
               'has old keys that decode as the layout''s first moments, so a purge by time would take them',
               format('Add "AND key > %s" to a DELETE that compares a key with snowflake_first_id(), '
                      'and keep those rows out of partitions that expire.', max(o.bound))
        FROM new_keys, @extschema@.snowflake_convert_old_keys(list) o HAVING count(*) > 0
        UNION ALL
        SELECT 8, @extschema@.snowflake_convert_some(array_agg(label)),
               'is GENERATED ALWAYS, and will accept a value that an insert gives',
               'If that matters, grant INSERT and UPDATE on the other columns only.'
        FROM linked WHERE is_key AND identity = 'a' HAVING count(*) > 0
        UNION ALL
        SELECT 9, @extschema@.snowflake_convert_some(array_agg(label)),
               'will come last in its table' || CASE WHEN online
                   THEN ', which has one more column until then' ELSE '' END,
               'Look for INSERT and COPY without a column list, and for * read by position.'
        FROM linked WHERE is_replaced AND NOT is_inherited HAVING count(*) > 0
        UNION ALL
        -- A column takes some ten locks, with its indexes, foreign keys and their triggers.
        SELECT 0, 'max_locks_per_transaction',
               format('may be too low to widen %s columns in one transaction', count(*)),
               'Convert fewer keys at a time, or raise it.'
        FROM linked WHERE is_widened
        HAVING 10 * count(*) > current_setting('max_locks_per_transaction')::bigint
                               * current_setting('max_connections')::bigint
        UNION ALL
        SELECT DISTINCT 12, relation::text, 'is a Citus table, which the conversion cannot analyze',
               'Run ANALYZE on it afterwards.'
        FROM linked WHERE is_widened AND snowflake_internal.is_citus_table(relation::oid)
        UNION ALL
        SELECT 10, w.* FROM @extschema@.snowflake_convert_position_users(columns) w
        UNION ALL
        SELECT 11, o.label, 'is deferrable, but is checked at once from its shadow''s build until the swap',
               'If the application relies on passing through duplicates, convert in place.'
        FROM @extschema@.snowflake_convert_objects(columns) o
        WHERE online AND o.kind = 'index' AND (
            SELECT indisunique AND NOT indimmediate FROM pg_index WHERE indexrelid = o.id))
    SELECT object, problem, remedy FROM warnings ORDER BY turn, object COLLATE "C";
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_warnings(@extschema@.snowflake_convert_column[],
        bigint, boolean)
    IS 'internal: what may break after a conversion';

CREATE FUNCTION @extschema@.snowflake_convert_require(value boolean, argument text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF value IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s cannot be null', argument),
            HINT = 'Give true or false, or leave it out.';
    END IF;
    RETURN value;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_require(boolean, text)
    IS 'internal: an argument that is not null, or an error';

CREATE FUNCTION @extschema@.snowflake_survey(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, online boolean DEFAULT false)
    RETURNS TABLE (severity text, object text, problem text, remedy text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 10 SET jit = off
BEGIN ATOMIC
    WITH request(columns) AS MATERIALIZED (
        SELECT @extschema@.snowflake_convert_columns(
            @extschema@.snowflake_convert_named(keys, also), shard,
            @extschema@.snowflake_convert_require(online, 'online'::text)))
    SELECT 'obstacle', o.object, o.problem, o.remedy
    FROM request, @extschema@.snowflake_convert_obstacles(columns, shard, online) o
    UNION ALL
    SELECT 'warning', w.* FROM request, @extschema@.snowflake_convert_warnings(columns, shard, online) w;
END;
COMMENT ON FUNCTION @extschema@.snowflake_survey(text[], text[], bigint, boolean)
    IS 'what stands in the way of converting keys, and what may break afterwards';
