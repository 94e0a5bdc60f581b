-- IDs as base32, base62 and UUIDs.

CREATE FUNCTION @extschema@.snowflake_to_base32(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_base32(bigint)
    IS 'an ID as 13 characters of Crockford''s base32';

CREATE FUNCTION @extschema@.snowflake_from_base32(base32 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_base32(text) IS 'the inverse of snowflake_to_base32';

CREATE FUNCTION @extschema@.snowflake_to_base62(id bigint) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_base62(bigint) IS 'an ID as 11 characters of base62';

CREATE FUNCTION @extschema@.snowflake_from_base62(base62 text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_base62(text) IS 'the inverse of snowflake_to_base62';

CREATE FUNCTION @extschema@.snowflake_to_uuid(id bigint) RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_uuid(bigint) IS 'an ID as a UUIDv7';

CREATE FUNCTION @extschema@.snowflake_to_uuid(id bigint, layout @extschema@.snowflake_layout)
    RETURNS uuid
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_uuid(bigint, @extschema@.snowflake_layout)
    IS 'an ID as a UUIDv7, in the given layout';

CREATE FUNCTION @extschema@.snowflake_from_uuid(uuid uuid) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_uuid(uuid) IS 'the inverse of snowflake_to_uuid';

CREATE FUNCTION @extschema@.snowflake_from_uuid(uuid uuid, layout @extschema@.snowflake_layout)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_uuid(uuid, @extschema@.snowflake_layout)
    IS 'the inverse of snowflake_to_uuid, in the given layout';

CREATE FUNCTION @extschema@.snowflake_identify(value text)
    RETURNS TABLE (format text, created_at timestamptz, shard integer, sequence integer,
                   excerpt text)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 4;
COMMENT ON FUNCTION @extschema@.snowflake_identify(text)
    IS 'every reading whose time is plausible, of each ID in a pasted text';
