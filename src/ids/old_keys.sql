-- Keys from before a conversion, which have no time.

CREATE FUNCTION @extschema@.snowflake_old_keys() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_old_keys() IS 'this database''s largest old key, or NULL';

CREATE FUNCTION snowflake_internal.old_keys() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_old_keys' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION @extschema@.snowflake_set_old_keys(largest bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_set_old_keys(bigint)
    IS 'say that keys up to this one are from before a conversion, and have no time';
REVOKE ALL ON FUNCTION @extschema@.snowflake_set_old_keys(bigint) FROM PUBLIC;

-- Keys up to this one are taken for a sequence's: as IDs, they would be from the layout's first
-- moments.
CREATE FUNCTION snowflake_internal.largest_small_key() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_largest_small_key' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- The largest value from 0 to at_most in a table's own bigint column, read with no regard to rights
-- and with none of the owner's code. Unless it is thorough, it passes over a table that is locked,
-- or that has no index on the column.
CREATE FUNCTION snowflake_internal.largest_key(table_id oid, column_name name, at_most bigint,
        is_thorough boolean)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_largest_key' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- In any column that has the generator as its default, and an index.
CREATE FUNCTION snowflake_internal.largest_stored_key(at_most bigint) RETURNS bigint
    LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS $$SELECT max(largest_key(table_id, column_name, at_most, false)) FROM id_columns(false)$$;

-- The columns in which real IDs would lose their time under that bound.
CREATE FUNCTION snowflake_internal.ids_at_or_below(largest bigint) RETURNS SETOF text
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SECURITY DEFINER ROWS 1
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    timeless CONSTANT bigint := greatest(old_keys(), largest_small_key());
BEGIN
    IF largest <= timeless THEN RETURN; END IF;
    RETURN QUERY
    SELECT format('%s.%I', table_id::regclass, column_name) FROM id_columns(false)
    WHERE largest_key(table_id, column_name, largest, true) > timeless
    ORDER BY 1;
END
$$;

CREATE FUNCTION snowflake_internal.record_old_keys(largest bigint, only_upwards boolean)
    RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_set_old_keys' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

REVOKE ALL ON FUNCTION snowflake_internal.largest_key(oid, name, bigint, boolean),
    snowflake_internal.record_old_keys(bigint, boolean) FROM PUBLIC;

-- For a conversion. Any role may call it, since it takes the time from no stored ID.
CREATE FUNCTION snowflake_internal.raise_old_keys(largest bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    columns CONSTANT text := string_agg(label, ', ') FROM ids_at_or_below(largest) label;
BEGIN
    IF columns IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('old keys reach %s, and there are real IDs below that', largest),
            DETAIL = format('They are in %s.', columns),
            HINT = format('If those IDs may lose their time, call snowflake_set_old_keys(%s) first.',
                          largest);
    END IF;
    PERFORM record_old_keys(largest, true);
END
$$;
