-- What holds a key with no dependency to show it can only be guessed from names. Names are
-- compared without case and underscores, so that post_id, postId and "PostID" are one.

CREATE FUNCTION snowflake_internal.convert_words(name text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN string_to_array(lower(regexp_replace(btrim(name, '_'::text) COLLATE "C", '_+|(?<=[a-z])(?=[A-Z])'::text,
                                            '_'::text, 'g'::text)), '_'::text);

CREATE FUNCTION snowflake_internal.convert_plain(name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(replace(name, '_'::text, ''::text) COLLATE "C");

-- A map to each key from the names that a reference to it would have. For posts.id they are:
--   postid, postsid  the end of a name
--   =post            a whole name; also that of a column that holds a key, unless it is one plain word
CREATE FUNCTION snowflake_internal.convert_aliases(columns snowflake_internal.convert_column[]) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT coalesce(jsonb_object_agg(alias, label ORDER BY is_key, label DESC), '{}') FROM (
        SELECT a.alias, k.label, true
        FROM unnest(columns) k, convert_plain(k.name) key,
             convert_plain((SELECT relname FROM pg_class WHERE oid = k.relation)) plural,
             unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                          regexp_replace(plural, 'ies$', 'y')]) stem,
             unnest(ARRAY[stem || key, stem || 'id', CASE WHEN key LIKE '__%id' THEN key END,
                          CASE key WHEN 'id' THEN '=' || stem END]) a(alias)
        WHERE k.needs_default AND a.alias IS NOT NULL AND stem <> ''
        UNION ALL
        SELECT '=' || plain, 'the same key as ' || label, false FROM unnest(columns), convert_plain(name) plain
        WHERE NOT (is_key OR is_inherited OR is_regenerated) AND (plain LIKE '_%id' OR cardinality(convert_words(name)) > 1)) a(alias, label, is_key)
$$;

-- The key that a name seems to refer to. For manager_staff_id it tries managerstaffid, then staffid.
CREATE FUNCTION snowflake_internal.convert_lookalike(name text, aliases jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    words CONSTANT text[] := convert_words(name);
    key text;
BEGIN
    FOR i IN 1 .. cardinality(words) LOOP
        key := coalesce(key, aliases ->> regexp_replace(array_to_string(words[i:], ''), 'ids$', 'id'));
    END LOOP;
    RETURN coalesce(key, aliases ->> ('=' || convert_plain(name)));
END
$$;

-- The narrow columns that nothing accounts for. One with a sequence of its own, or at either end of a
-- foreign key, is known to be something else.
CREATE FUNCTION snowflake_internal.convert_unexplained_columns(columns snowflake_internal.convert_column[])
    RETURNS TABLE (label text, name text, type regtype, is_array boolean) LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH RECURSIVE narrow(type, is_array) AS (
        SELECT unnest('{smallint,integer}'::regtype[])::oid, false
        UNION
        SELECT t.oid, n.is_array OR t.typtype <> 'd' FROM narrow n JOIN pg_type t ON n.type IN (t.typbasetype, t.typelem)
    ), unexplained AS MATERIALIZED (
        SELECT attrelid, attnum FROM pg_attribute
        WHERE attnum > 0 AND attinhcount = 0 AND attidentity = '' AND atttypid IN (SELECT type FROM narrow)
        EXCEPT SELECT relation, number FROM unnest(columns)
        EXCEPT SELECT conrelid, unnest(conkey) FROM pg_constraint WHERE contype = 'f'
        EXCEPT SELECT confrelid, confkey[1] FROM pg_constraint WHERE contype = 'f' AND cardinality(confkey) = 1)
    SELECT format('%s.%I', attrelid::regclass, attname), attname::text, atttypid::regtype, n.is_array
    FROM unexplained JOIN pg_attribute USING (attrelid, attnum) JOIN pg_class c ON c.oid = attrelid
    JOIN narrow n ON n.type = atttypid
    WHERE CASE WHEN relkind IN ('r', 'p', 'f') THEN convert_is_users('pg_class', attrelid, relnamespace)
               AND (convert_default_call(attrelid, attnum)).function IS DISTINCT FROM 'nextval'::regproc END
$$;

-- Each of those that is named like a key: after one of the keys, or with an end such as _id or _by.
CREATE FUNCTION snowflake_internal.convert_loose_columns(columns snowflake_internal.convert_column[], aliases jsonb)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE sql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH loose AS MATERIALIZED (SELECT *, convert_lookalike(name, aliases) AS key FROM convert_unexplained_columns(columns))
    SELECT NULL, label, format('has type %s, and seems to hold %s without a foreign key', type, key),
           CASE WHEN is_array THEN 'If it does, change its type to bigint[].'
                ELSE 'If it does, name it in "also", so that it is widened too.' END
    FROM loose WHERE key IS NOT NULL
    UNION ALL
    SELECT NULL, string_agg(label, ', ' ORDER BY label COLLATE "C"),
           'may hold keys: named like one, narrower than bigint, and without a foreign key',
           'Name each column that holds a converted key in "also", or change an array''s type to bigint[].'
    FROM loose WHERE key IS NULL AND array_to_string(convert_words(name), '_') ~ '(ids?|_by)_?\d*$' HAVING count(*) > 0
$$;
