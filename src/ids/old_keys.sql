-- Keys from before a conversion, which have no time.

CREATE FUNCTION @extschema@.snowflake_old_keys() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_old_keys() IS 'this database''s largest old key';

CREATE FUNCTION snowflake_internal.old_keys() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_old_keys' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION @extschema@.snowflake_set_old_keys(largest bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_set_old_keys(bigint)
    IS 'say that keys up to this one are from before a conversion, and have no time';
REVOKE ALL ON FUNCTION @extschema@.snowflake_set_old_keys(bigint) FROM PUBLIC;

-- Keys up to this one are old whatever is recorded. It depends only on the layout.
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

REVOKE ALL ON FUNCTION snowflake_internal.largest_key(oid, name, bigint, boolean) FROM PUBLIC;

CREATE FUNCTION snowflake_internal.may_set_old_keys() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN has_function_privilege('@extschema@.snowflake_set_old_keys(bigint)'::regprocedure::oid,
                                  'EXECUTE'::text);

-- These two need that right. The first gives the columns in which real IDs would lose their time
-- under the bound.
CREATE FUNCTION snowflake_internal.ids_at_or_below(largest bigint) RETURNS text[]
    AS 'MODULE_PATHNAME', 'snowflake_ids_at_or_below' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.set_old_keys(largest bigint, only_upwards boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_set_old_keys' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- For a conversion. It takes the time from no stored ID.
CREATE FUNCTION snowflake_internal.raise_old_keys(largest bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    columns text;
BEGIN
    IF largest <= old_keys() THEN RETURN; END IF;
    columns := array_to_string(ids_at_or_below(largest), ', ');
    IF columns <> '' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot treat keys up to %s as old, because there are real IDs below that', largest),
            DETAIL = format('They are in %s.', columns),
            HINT = format('If those IDs may lose their time, call snowflake_set_old_keys(%s) first.',
                          largest);
    END IF;
    PERFORM set_old_keys(largest, true);
END
$$;

-- The range that old keys are spread over, such as '0-63', or NULL.
CREATE FUNCTION snowflake_internal.spread() RETURNS text
    AS 'MODULE_PATHNAME', 'snowflake_spread' LANGUAGE c STABLE STRICT PARALLEL SAFE;
