-- Keys for public IDs that are kept in the database, so that no statement need hold one.

CREATE FUNCTION @extschema@.snowflake_create_key(key_name text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_create_key(text) IS 'store a random key for public IDs';

CREATE FUNCTION @extschema@.snowflake_create_key(key_name text, key bytea) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_create_key(text, bytea) IS 'store this key for public IDs';

-- As more forms of snowflake_encrypt, they would take over each call whose key is an untyped literal.
CREATE FUNCTION @extschema@.snowflake_encrypt_with(id bigint, key_name text, tweak bytea DEFAULT '')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.snowflake_encrypt_with(bigint, text, bytea)
    IS 'snowflake_encrypt with a stored key';

CREATE FUNCTION @extschema@.snowflake_decrypt_with(id bigint, key_name text, tweak bytea DEFAULT '')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.snowflake_decrypt_with(bigint, text, bytea)
    IS 'snowflake_decrypt with a stored key';

REVOKE ALL ON FUNCTION @extschema@.snowflake_create_key(text),
    @extschema@.snowflake_create_key(text, bytea),
    @extschema@.snowflake_encrypt_with(bigint, text, bytea),
    @extschema@.snowflake_decrypt_with(bigint, text, bytea) FROM PUBLIC;
