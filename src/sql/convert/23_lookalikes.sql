-- What holds a key with no dependency to show it can only be guessed from names. Names are
-- compared without case and underscores, so that post_id, postId and "PostID" are one.

CREATE FUNCTION @extschema@.snowflake_convert_plain(name text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(replace(name, '_', '') COLLATE "C");
COMMENT ON FUNCTION @extschema@.snowflake_convert_plain(text)
    IS 'internal: a name without case and underscores';

-- For manager_staff_id: managerstaffid, staffid and id.
CREATE FUNCTION @extschema@.snowflake_convert_endings(name text)
    RETURNS TABLE (ending text, words_left_out integer) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    SELECT @extschema@.snowflake_convert_plain(array_to_string(words[i:], '')), i - 1
    FROM regexp_split_to_array(btrim(name, '_') COLLATE "C", '_+|(?<=[a-z])(?=[A-Z])') words,
         generate_subscripts(words, 1) i;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_endings(text)
    IS 'internal: a name from each of its words on';

-- A map from the names that a reference to a key would have, to the key. For posts.id they are
-- postid and postsid, and =post for a column that is called just that.
CREATE FUNCTION @extschema@.snowflake_convert_aliases(keys @extschema@.snowflake_convert_column[])
    RETURNS jsonb LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT coalesce(jsonb_object_agg(a.alias, k.label ORDER BY k.label DESC), '{}')
    FROM @extschema@.snowflake_convert_details(keys) k,
    LATERAL (SELECT @extschema@.snowflake_convert_plain(relname::text),
                    @extschema@.snowflake_convert_plain(k.name::text)
             FROM pg_class WHERE oid = k.relation OFFSET 0) n(plural, key),
    LATERAL (VALUES (n.plural), (regexp_replace(n.plural, 's$', '')),
                    (regexp_replace(n.plural, 'es$', '')),
                    (regexp_replace(n.plural, 'ies$', 'y'))) s(stem),
    LATERAL (VALUES (s.stem || n.key), (s.stem || 'id'),
                    (CASE WHEN n.key LIKE '__%id' THEN n.key END),
                    (CASE n.key WHEN 'id' THEN '=' || s.stem END)) a(alias)
    WHERE a.alias IS NOT NULL AND s.stem <> '';
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_aliases(@extschema@.snowflake_convert_column[])
    IS 'internal: the names by which keys are known elsewhere';

CREATE FUNCTION @extschema@.snowflake_convert_lookalike(name text, aliases jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT m.label FROM @extschema@.snowflake_convert_endings(name) e, LATERAL (
        SELECT coalesce(aliases ->> regexp_replace(e.ending, 'ids$', 'id'),
                        CASE e.words_left_out WHEN 0 THEN aliases ->> ('=' || e.ending) END)) m(label)
    WHERE m.label IS NOT NULL ORDER BY e.words_left_out LIMIT 1;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_lookalike(text, jsonb)
    IS 'internal: the key that a name seems to refer to';

CREATE FUNCTION @extschema@.snowflake_convert_is_users(catalog regclass, id oid, schema oid)
    RETURNS boolean LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN schema::regnamespace::text !~ '^(pg_|information_schema$)' AND NOT EXISTS (
    SELECT FROM pg_depend WHERE (classid, objid, deptype) = (catalog, id, 'e'));
COMMENT ON FUNCTION @extschema@.snowflake_convert_is_users(regclass, oid, oid)
    IS 'internal: whether an object is neither the server''s nor an extension''s';

-- A column with a foreign key or a sequence of its own is known to be something else.
CREATE FUNCTION @extschema@.snowflake_convert_loose_columns(
        columns @extschema@.snowflake_convert_column[], aliases jsonb)
    RETURNS TABLE (object text, problem text, remedy text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
BEGIN ATOMIC
    WITH suspects AS MATERIALIZED (
        SELECT a.attrelid, a.attname, a.attnum, a.atttypid,
               @extschema@.snowflake_convert_lookalike(a.attname::text, aliases) AS key
        FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
        WHERE c.relkind IN ('r', 'p', 'f') AND a.attnum > 0 AND a.attinhcount = 0
          AND a.attidentity = '' AND c.relnamespace <> 'pg_catalog'::regnamespace
          AND a.atttypid IN ('smallint'::regtype, 'integer'::regtype, 'smallint[]'::regtype,
                             'integer[]'::regtype)
          AND (a.attrelid, a.attnum) NOT IN (SELECT relation::oid, number FROM unnest(columns)))
    SELECT @extschema@.snowflake_convert_label(s.attrelid::regclass, s.attname),
           format('has type %s, and seems to hold %s without a foreign key', s.atttypid::regtype, s.key),
           CASE WHEN s.atttypid IN ('smallint'::regtype, 'integer'::regtype)
                THEN 'If it does, name it in "also", so that it is widened too.'
                ELSE 'If it does, change its type to bigint[].' END
    FROM suspects s
    WHERE s.key IS NOT NULL
      AND (SELECT @extschema@.snowflake_convert_is_users('pg_class'::regclass, oid, relnamespace)
           FROM pg_class WHERE oid = s.attrelid)
      AND NOT EXISTS (SELECT FROM pg_constraint
                      WHERE (conrelid, contype) = (s.attrelid, 'f') AND s.attnum = ANY (conkey) OFFSET 0)
      AND NOT EXISTS (SELECT FROM pg_attrdef WHERE (adrelid, adnum) = (s.attrelid, s.attnum)
                        AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%' OFFSET 0);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_loose_columns(
        @extschema@.snowflake_convert_column[], jsonb)
    IS 'internal: narrow columns that look like references to the keys';
