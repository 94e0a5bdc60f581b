-- What both ways of converting run on.

CREATE FUNCTION @extschema@.snowflake_convert_lock(relations regclass[], is_exclusive boolean,
        online boolean)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_convert_lock(regclass[], boolean, boolean)
    IS 'internal: takes all the locks or none, until it has them all';

-- Each statement runs under its own search path, or with only pg_catalog if that is null.
CREATE FUNCTION @extschema@.snowflake_convert_execute(statements text[], paths text[])
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp SET client_min_messages = warning
    SET standard_conforming_strings = on SET default_tablespace = ''
AS $$
DECLARE
    statement text;
    path text;
BEGIN
    FOR statement, path IN SELECT * FROM unnest(statements, paths) LOOP
        PERFORM pg_catalog.set_config('search_path', coalesce(path, 'pg_catalog, pg_temp'), true);
        EXECUTE statement;
        RETURN NEXT statement;
    END LOOP;
EXCEPTION WHEN undefined_function OR datatype_mismatch THEN
    RAISE feature_not_supported USING
        MESSAGE = pg_catalog.format('cannot convert: %s', SQLERRM),
        DETAIL = pg_catalog.format('This does not work with a bigint key: %s', statement),
        HINT = 'Nothing was changed. Make that object accept bigint, and convert again.';
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_execute(text[], text[])
    IS 'internal: runs statements, and returns them';

-- Without a code it is a warning.
CREATE FUNCTION @extschema@.snowflake_convert_raise(code text, message text, detail text, hint text)
    RETURNS void LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF code IS NULL THEN
        RAISE WARNING USING MESSAGE = message, HINT = hint;
    ELSIF detail IS NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    ELSE
        RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = detail, HINT = hint;
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_raise(text, text, text, text)
    IS 'internal: raises an error or a warning';

CREATE FUNCTION @extschema@.snowflake_convert_labels(columns @extschema@.snowflake_convert_column[],
        are_keys boolean)
    RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(SELECT @extschema@.snowflake_convert_label(relation, name) COLLATE "C"
             FROM unnest(columns) WHERE is_key = are_keys ORDER BY 1);
COMMENT ON FUNCTION @extschema@.snowflake_convert_labels(@extschema@.snowflake_convert_column[], boolean)
    IS 'internal: the qualified names of the keys, or of the other columns';

-- The error is the first obstacle's, and its detail lists the others.
CREATE FUNCTION @extschema@.snowflake_convert_vet(columns @extschema@.snowflake_convert_column[],
        shard bigint, online boolean, warn boolean)
    RETURNS void LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    WITH found AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_obstacles(columns, shard, online) WITH ORDINALITY)
    SELECT @extschema@.snowflake_convert_raise(
        f.code,
        format('cannot convert %s: %s %s', coalesce(nullif(k.keys, ''), f.object),
               CASE f.object WHEN k.keys THEN 'it' ELSE f.object END, f.problem),
        (SELECT string_agg(format('Also, %s %s. %s', object, problem, remedy), E'\n' ORDER BY ordinality)
         FROM found WHERE ordinality > 1),
        f.remedy)
    FROM found f, @extschema@.snowflake_convert_some(
        @extschema@.snowflake_convert_labels(columns, true)) k(keys)
    WHERE f.ordinality = 1;

    SELECT count(@extschema@.snowflake_convert_raise(NULL::text, object || ' ' || problem, NULL::text,
                                                     remedy))
    FROM @extschema@.snowflake_convert_warnings(columns, shard, online) WHERE warn;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_vet(@extschema@.snowflake_convert_column[], bigint,
        boolean, boolean)
    IS 'internal: raises a conversion''s obstacles, or else its warnings';
