-- These have no search_path of their own, since they pass on the caller's.

-- A refusal or a second run takes no lock. The plan that is run is made under the locks.
CREATE FUNCTION @extschema@.snowflake_convert_in_place(named @extschema@.snowflake_convert_column[],
        generator name, shard bigint, dry_run boolean)
    RETURNS TABLE (statement text, rewrites_table boolean)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET jit = off
BEGIN ATOMIC
    SELECT @extschema@.snowflake_convert_vet(
        @extschema@.snowflake_convert_columns(named, shard, false), shard, false, true);

    SELECT @extschema@.snowflake_convert_lock(ARRAY(
        SELECT DISTINCT unnest(locks) FROM @extschema@.snowflake_convert_plan(
            @extschema@.snowflake_convert_columns(named, shard, false), ''::text, false, ''::text)),
        true, false)
    WHERE NOT dry_run;

    SELECT @extschema@.snowflake_convert_vet(
        @extschema@.snowflake_convert_columns(named, shard, false), shard, false, false)
    WHERE NOT dry_run;

    WITH plan AS MATERIALIZED (
        SELECT array_agg(statement) AS statements, array_agg(phase IN ('rewrite', 'refresh')) AS rewrites,
               array_agg(path) AS paths
        FROM @extschema@.snowflake_convert_plan(
            @extschema@.snowflake_convert_columns(named, shard, false),
            @extschema@.snowflake_convert_default(generator, shard), false, current_setting('search_path')))
    SELECT s.* FROM plan, unnest(
        CASE WHEN dry_run THEN statements
             ELSE ARRAY(SELECT * FROM @extschema@.snowflake_convert_execute(statements, paths)) END,
        rewrites) s;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_in_place(@extschema@.snowflake_convert_column[], name,
        bigint, boolean)
    IS 'internal: converts keys in one transaction';

CREATE FUNCTION @extschema@.snowflake_convert(table_name regclass, column_name name,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM @extschema@.snowflake_convert_in_place(
        ARRAY[ROW(table_name, column_name,
                  @extschema@.snowflake_convert_column_number(table_name, column_name), true, false,
                  false, false, false, NULL, NULL)::@extschema@.snowflake_convert_column],
        'snowflake_nextval'::name, shard, @extschema@.snowflake_convert_require(dry_run, 'dry_run'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert(regclass, name, bigint, boolean)
    IS 'move a key to Snowflake IDs, and return the statements';

CREATE FUNCTION @extschema@.snowflake_convert_all(keys text[] DEFAULT NULL, also text[] DEFAULT NULL,
        shard bigint DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text, rewrites_table boolean) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM @extschema@.snowflake_convert_in_place(
        @extschema@.snowflake_convert_named(keys, also), 'snowflake_id'::name, shard,
        @extschema@.snowflake_convert_require(dry_run, 'dry_run'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_all(text[], text[], bigint, boolean)
    IS 'move several keys to Snowflake IDs, rewriting each table once, and return the statements';
