-- Running a plan, and the in-place way, which runs all of it in one transaction.

CREATE FUNCTION snowflake_internal.convert_execute(statements text[], paths text[]) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET client_min_messages = warning SET standard_conforming_strings = on SET default_tablespace = ''
AS $$
DECLARE
    own_path CONSTANT text := current_setting('search_path');
    statement text;
    path text;
BEGIN
    FOR statement, path IN SELECT * FROM unnest(statements, paths) LOOP
        PERFORM pg_catalog.set_config('search_path', coalesce(path, own_path), true);
        EXECUTE statement;
        RETURN NEXT statement;
    END LOOP;
EXCEPTION WHEN undefined_function OR datatype_mismatch THEN
    RAISE feature_not_supported USING MESSAGE = format('cannot convert: %s', SQLERRM),
        DETAIL = format('This does not work with a bigint key: %s', statement),
        HINT = 'Nothing was changed. Make that object accept bigint, and convert again.';
END
$$;

CREATE FUNCTION snowflake_internal.convert_in_place(keys text[], also text[], shard bigint, dry_run boolean,
        generator name, path text)
    RETURNS TABLE (statement text, rewrites_table boolean) LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    request convert_request;
    statements text[];
    paths text[];
    rewrites boolean[];
BEGIN
    PERFORM convert_require(dry_run, 'dry_run');
    -- A refusal or a second run takes no lock. The plan that is run is made under the locks.
    request := convert_request(keys, also, shard, false, path);
    PERFORM convert_vet(request, true);
    IF NOT dry_run THEN
        PERFORM take_locks(convert_locks(request));
        request := convert_request(request.keys, request.also, shard, false, path);
        PERFORM convert_vet(request, false);
    END IF;
    SELECT array_agg(p.statement), array_agg(p.path), array_agg(p.phase IN ('rewrite', 'refresh'))
    INTO statements, paths, rewrites FROM convert_plan(request, generator) p;
    IF NOT dry_run THEN
        PERFORM FROM convert_execute(statements, paths);
    END IF;
    RETURN QUERY SELECT * FROM unnest(statements, rewrites);
END
$$;

-- These have no search_path of their own, since they pass on the caller's.

CREATE FUNCTION @extschema@.snowflake_convert(table_name regclass, column_name name,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM snowflake_internal.convert_in_place(
        ARRAY[snowflake_internal.convert_label(table_name, column_name)], NULL::text[], shard, dry_run,
        'snowflake_nextval'::name, current_setting('search_path'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert(regclass, name, bigint, boolean)
    IS 'move a key to Snowflake IDs, and return the statements';

CREATE FUNCTION @extschema@.snowflake_convert_all(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM snowflake_internal.convert_in_place(
        keys, also, shard, dry_run, 'snowflake_id'::name, current_setting('search_path'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_all(text[], text[], bigint, boolean)
    IS 'move several keys to Snowflake IDs, rewriting each table once, and return the statements';
