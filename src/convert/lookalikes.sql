-- What holds a key with no dependency to show it can only be guessed from names. Names are
-- compared without case and underscores, so that post_id, postId and "PostID" are one.

CREATE FUNCTION snowflake_internal.convert_words(name text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN string_to_array(lower(regexp_replace(btrim(name, '_'::text) COLLATE "C", '_+|(?<=[a-z])(?=[A-Z])'::text,
                                            '_'::text, 'g'::text)), '_'::text);

CREATE FUNCTION snowflake_internal.convert_plain(name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(replace(name, '_'::text, ''::text) COLLATE "C");

-- A map to each key from the names that a reference to it would have. For posts.id they are:
--   postid, postsid    the end of a name
--   =post              a whole name; also that of a column that holds a key, unless it is one plain word
--   post.id, posts.id  the key in a copy of its table
CREATE FUNCTION snowflake_internal.convert_aliases(columns snowflake_internal.convert_column[]) RETURNS jsonb
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT coalesce(jsonb_object_agg(alias, label ORDER BY is_key, label DESC), '{}') FROM (
        SELECT a.alias, k.label, true
        FROM unnest(columns) k, convert_plain(k.name) key,
             convert_plain((SELECT relname FROM pg_class WHERE oid = k.relation)) plural,
             unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
                          regexp_replace(plural, 'ies$', 'y')]) stem,
             unnest(ARRAY[stem || key, stem || 'id', stem || '.' || key, CASE WHEN key LIKE '__%id' THEN key END,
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

-- The same for a column, whose table has more to tell.
CREATE FUNCTION snowflake_internal.convert_column_lookalike(table_id oid, table_name text, name text, aliases jsonb)
    RETURNS text LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    words CONSTANT text[] := convert_words(table_name);
    plain CONSTANT text := convert_plain(name);
    history CONSTANT text := '(?<![a-z])(histor(y|ies)|audits?|archived?|logs?|versions?|revisions?|snapshots?|backups?|'
                             'old|deleted)(?![a-z])|historical';
    key text := convert_lookalike(name, aliases);
BEGIN
    -- chat_pin.message_id for chat_message
    FOR i IN REVERSE cardinality(words) - 1 .. 1 LOOP
        key := coalesce(key, aliases ->> (array_to_string(words[:i], '') || nullif(plain, 'id')));
    END LOOP;
    -- order_history.id for orders
    key := coalesce(key, aliases ->> (convert_plain(regexp_replace(array_to_string(words, '_'), history, '', 'g'))
                                      || '.' || plain));
    IF key IS NULL AND plain LIKE '_%id' THEN
        SELECT format('a key of the table that %I names', attname) INTO key FROM pg_attribute
        WHERE attrelid = table_id AND NOT attisdropped AND (convert_plain(attname) = left(plain, -2) || 'type'
              OR (plain, convert_plain(attname)) = ('objectid', 'contenttypeid'));
    END IF;
    RETURN key;
END
$$;

-- A column with a foreign key or a sequence of its own is known to be something else.
CREATE FUNCTION snowflake_internal.convert_loose_columns(columns snowflake_internal.convert_column[], aliases jsonb)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    a record;
    key text;
BEGIN
    FOR a IN SELECT attrelid, attnum, attname, atttypid::regtype AS type, relname, relnamespace
             FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
             WHERE relkind IN ('r', 'p', 'f') AND attnum > 0 AND attinhcount = 0 AND attidentity = ''
               AND atttypid = ANY ('{smallint,integer,smallint[],integer[]}'::regtype[])
               AND (attrelid, attnum) IN (SELECT attrelid, attnum FROM pg_attribute
                                          EXCEPT SELECT relation, number FROM unnest(columns)) LOOP
        key := convert_column_lookalike(a.attrelid, a.relname, a.attname, aliases);
        CONTINUE WHEN key IS NULL;
        CONTINUE WHEN NOT convert_is_users('pg_class', a.attrelid, a.relnamespace)
            OR (convert_default_call(a.attrelid, a.attnum)).function = 'nextval'::regproc
            OR EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype) = (a.attrelid, 'f') AND a.attnum = ANY (conkey));
        RETURN NEXT convert_problem(NULL, format('%s.%I', a.attrelid::regclass, a.attname),
            format('has type %s, and seems to hold %s without a foreign key', a.type, key),
            CASE WHEN a.type IN ('smallint'::regtype, 'integer'::regtype)
                 THEN 'If it does, name it in "also", so that it is widened too.'
                 ELSE 'If it does, change its type to bigint[].' END);
    END LOOP;
END
$$;
