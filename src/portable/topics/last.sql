-- Filling in the state, once all the functions are there.

-- What a dump of the functions' schema has brought. Or else what the extension has left behind, in this
-- database or in the dump that it came from.
CREATE FUNCTION snowflake_portable.inherited_record(name text) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    copied CONSTANT text := obj_description(format('%I.snowflake_layout', home_schema())::regtype, 'pg_type');
BEGIN
    IF copied ^@ '{"layout"' THEN
        RETURN copied::json ->> name;
    END IF;
    RETURN (SELECT split_part(prosrc, '''', 2) FROM pg_proc
            WHERE proname = 'snowflake_recorded_' || name AND pronargs = 0
              AND (pg_has_role(proowner, 'pg_database_owner', 'USAGE') OR pg_get_userbyid(proowner) = current_user)
            ORDER BY pronamespace <> quote_ident(home_schema())::regnamespace LIMIT 1);
END $$;

DO $$
BEGIN
    IF (recorded_layout()).printed IS NULL THEN
        PERFORM record_layout(parse_layout(coalesce(inherited_record('layout'), 'default')));
        PERFORM write_record('recorded_old_keys', inherited_record('old_keys')::bigint);
        IF inherited_record('spread') IS NOT NULL THEN
            PERFORM write_record('recorded_spread', range_merge(parse_shards(inherited_record('spread'))));
        END IF;
    END IF;
    IF recorded_origin() IS NULL THEN
        PERFORM record_shard(recorded_shard(), marked_origin());
    END IF;

    -- The tables are there without a pool too, or linters would report the functions that name them.
    IF NOT pool_exists() THEN
        PERFORM pool_create_tables();
    END IF;
    PERFORM pool_convert_logged_tables();
    PERFORM pool_restrict();
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = 'pool_stop_generators'::regproc) THEN
        CREATE CONSTRAINT TRIGGER stop_generators AFTER UPDATE OF is_the_row ON pool_settings
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pool_stop_generators();
        ALTER TABLE pool_settings ENABLE ALWAYS TRIGGER stop_generators;
    END IF;
END $$;
