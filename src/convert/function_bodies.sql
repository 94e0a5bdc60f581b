-- The server does not know what a function with a body in quotes uses, so these warnings are guesses
-- from its text.

-- `names` are the words in its body, and the tables on which it is a trigger. All is in lower case.
CREATE TYPE snowflake_internal.convert_function AS (id oid, label text, name text, body text, names text[]);

CREATE FUNCTION snowflake_internal.convert_functions() RETURNS SETOF snowflake_internal.convert_function
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT p.oid, pg_describe_object(p.tableoid, p.oid, 0), lower(p.proname), body,
           ARRAY(SELECT regexp_split_to_table(body, '\W+')
                 UNION SELECT lower(relname) COLLATE "C" FROM depending_on('pg_proc', p.oid) d
                       JOIN pg_trigger t ON (t.tableoid, t.oid) = (d.catalog, d.id) JOIN pg_class c ON c.oid = tgrelid)
    FROM (SELECT tableoid, oid, proname, coalesce(pg_get_function_sqlbody(oid), prosrc) AS source FROM pg_proc
          WHERE CASE WHEN pronamespace <> 'pg_catalog'::regnamespace THEN convert_is_users('pg_proc', oid, pronamespace) END) p,
         regexp_replace(lower(replace(p.source, '"', '')), '--[^\n]*', '', 'g') body
$$;

-- `holders` maps table.column to each of the conversion's columns. This is the one that a word seems to be.
CREATE FUNCTION snowflake_internal.convert_holder(word text, names text[], holders jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT min(holders ->> (name || '.' || word)) FROM unnest(names) name
$$;

-- The calls in a body that have such a column as an argument.
CREATE FUNCTION snowflake_internal.convert_calls(f snowflake_internal.convert_function, holders jsonb)
    RETURNS TABLE (callee text, place bigint, count integer, key text) LANGUAGE sql IMMUTABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    -- The innermost calls, and then those around them.
    SELECT DISTINCT call[1], a.place, cardinality(arguments), key
    FROM unnest(ARRAY[f.body, regexp_replace(f.body, '[(][^()]*[)]', '?', 'g')]) body,
         regexp_matches(body, '(\w+)\s*[(]([^()]*)[)]', 'g') call, string_to_array(call[2], ',') arguments,
         unnest(arguments) WITH ORDINALITY a(argument, place),
         convert_holder(substring(a.argument, '^\s*(?:\w+[.])?(\w+)(?:::int4?|::integer)?\s*$'), f.names, holders) key
    WHERE key IS NOT NULL
$$;

-- A function's narrow arguments, variables and result, each with its name and its other name, such as $1.
CREATE FUNCTION snowflake_internal.convert_integers(f snowflake_internal.convert_function)
    RETURNS TABLE (name text, number text) LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT coalesce(substring(f.body, '(\w+)\s+alias\s+for\s+[$]' || a.place || '\M'), nullif(a.name, ''), '$' || a.place),
           '$' || a.place
    FROM pg_proc p, unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames) WITH ORDINALITY a(type, name, place)
    WHERE p.oid = f.id AND a.type = ANY ('{smallint,integer,smallint[],integer[]}'::regtype[])
    UNION
    SELECT m[1], m[1] FROM regexp_matches(f.body, '(?:declare\s|[;(,])\s*(\w+)\s+(?:int|int[24]|integer|smallint)\M', 'g') m
    UNION
    SELECT 'its result', NULL FROM pg_proc
    WHERE oid = f.id AND proallargtypes IS NULL AND prorettype IN ('smallint'::regtype, 'integer'::regtype)
$$;

-- The columns that the body compares such an integer with, or returns into it.
CREATE FUNCTION snowflake_internal.convert_partners(body text, name text, number text) RETURNS SETOF text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT side.partner FROM regexp_matches(body, '([\w$]+)\s*=\s*(?:any\s*[(])?(?:\w+[.])?([\w$]+)', 'g') m,
           LATERAL (VALUES (m[1], m[2]), (m[2], m[1])) side(partner, other)
    WHERE side.other IN (lower(name), number)
    UNION
    SELECT m[1] FROM regexp_matches(body, 'returning\s+(?:\w+[.])?(\w+)(?:\s+into\s+(\w+))?', 'g') m
    WHERE m[2] = lower(name) OR number IS NULL
$$;

CREATE FUNCTION snowflake_internal.convert_narrow_functions(functions snowflake_internal.convert_function[],
        columns snowflake_internal.convert_column[], aliases jsonb)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    holders CONSTANT jsonb := jsonb_object_agg(lower((SELECT relname FROM pg_class WHERE oid = relation) || '.' || name), label)
                              FROM unnest(columns);
    passed CONSTANT jsonb := jsonb_object_agg(c.callee || '$' || c.place, c.key)
                             FROM unnest(functions) f, convert_calls(f, holders) c;
BEGIN
    RETURN QUERY
    SELECT NULL, f.label, 'seems to hold a key in an integer: '
                          || string_agg(format('%s (%s)', i.name, key), ', ' ORDER BY i.name COLLATE "C"),
           'Make that bigint first. Until then a call with a widened column finds no function, and a new ID '
           'is out of range.'
    FROM unnest(functions) f, convert_integers(f) i, coalesce(
        convert_lookalike(i.name, aliases), passed ->> (f.name || i.number),
        (SELECT min(convert_holder(p, f.names, holders)) FROM convert_partners(f.body, i.name, i.number) p)) key
    WHERE key IS NOT NULL GROUP BY f.label;

    RETURN QUERY
    SELECT NULL, f.label, format('seems to pass %s to %s with two arguments, which are integers', min(c.key), min(c.callee)),
           'Use the form with one bigint, or pass hashint8() of the key.'
    FROM unnest(functions) f, convert_calls(f, holders) c
    WHERE f.body ~ 'advisory' AND c.callee ~ '^pg_(try_)?advisory_' AND c.count = 2 GROUP BY f.label;
END
$$;

CREATE FUNCTION snowflake_internal.convert_sequence_users(functions snowflake_internal.convert_function[],
        keys snowflake_internal.convert_column[])
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    -- From the name of each sequence, and of its table for pg_get_serial_sequence, to the key.
    sources CONSTANT jsonb := jsonb_object_agg(lower((SELECT relname FROM pg_class WHERE oid = named)), k.label)
                              FROM unnest(keys) k, convert_sequences(k.relation, k.number) s, unnest(ARRAY[s, k.relation]) named
                              WHERE cardinality(functions) > 0;
BEGIN
    RETURN QUERY
    SELECT NULL, u.label, format('calls %s for %s, whose sequence will no longer be used',
                                 string_agg(DISTINCT u.call, ' and '), min(u.key)),
           'Use INSERT ... RETURNING, or snowflake_lastval() and snowflake_nextval().'
    FROM (SELECT f.label, m[1], sources ->> m[2]
          FROM unnest(functions) f, regexp_matches(f.body, '\m(currval|nextval)\s*[(][^'';]*''+(?:\w+[.])?([^'']+)', 'g') m
          UNION ALL
          SELECT label, 'lastval', 'a key' FROM unnest(functions) WHERE body ~ '\mlastval\s*[(]' AND sources IS NOT NULL
          UNION ALL
          SELECT pg_describe_object(d.catalog, d.id, 0), 'currval', k.label
          FROM unnest(keys) k, convert_sequences(k.relation, k.number) s, depending_on('pg_class', s) d
          WHERE CASE d.catalog WHEN 'pg_rewrite'::regclass THEN pg_get_ruledef(d.id)
                    WHEN 'pg_attrdef'::regclass THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = d.id)
                END LIKE '%currval(%') u(label, call, key)
    WHERE u.key IS NOT NULL GROUP BY u.label;
END
$$;

-- The triggers that assign to the key, unless only where it is null.
CREATE FUNCTION snowflake_internal.convert_overriding_triggers(key snowflake_internal.convert_column)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    field CONSTANT text := 'new[.]' || regexp_replace(lower(key.name), '\W', '.', 'g') || '\M';
    row_before_insert CONSTANT integer := 7;
BEGIN
    RETURN QUERY
    SELECT NULL, pg_describe_object(t.tableoid, t.oid, 0), format('seems to set %s, and so overrides its default', key.label),
           'Drop it once the key is converted, or have it set only a key that is null.'
    FROM convert_family(key.relation) member JOIN pg_trigger t ON t.tgrelid = member,
         regexp_replace(lower(replace((SELECT prosrc FROM pg_proc WHERE oid = t.tgfoid), '"', '')), '--[^\n]*', '', 'g') body
    WHERE t.tgtype & row_before_insert = row_before_insert AND t.tgparentid = 0 AND t.tgenabled <> 'D'
      AND body ~ format('(\m(begin|then|else|loop)|;|[*]/)\s*%1$s\s*:?=|\minto\s+(strict\s+)?%1$s', field)
      AND body !~ format('%1$s\s+is\s+null|coalesce\s*[(]\s*%1$s', field) AND t.tgqual IS NULL;
END
$$;
