-- The end of a first install.

-- What the extension has left behind, in this database or in the dump that it came from.
CREATE FUNCTION snowflake_portable.extensions_record(name name) RETURNS text
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT split_part(prosrc, '''', 2) FROM pg_proc
            WHERE proname = name AND pronargs = 0
              AND (pg_has_role(proowner, 'pg_database_owner', 'USAGE') OR pg_get_userbyid(proowner) = current_user)
            ORDER BY pronamespace <> quote_ident(home_schema())::regnamespace LIMIT 1);
END $$;

DO $$
BEGIN
    IF (recorded_layout()).printed IS NULL THEN
        PERFORM record_layout(parse_layout(coalesce(extensions_record('snowflake_recorded_layout'), 'default')));
        PERFORM write_record('recorded_old_keys', extensions_record('snowflake_recorded_old_keys')::bigint);
    END IF;
END $$;
