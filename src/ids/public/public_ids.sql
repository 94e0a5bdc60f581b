-- IDs that show nothing of their fields.

CREATE FUNCTION @extschema@.snowflake_encrypt(id bigint, key bytea, tweak bytea DEFAULT '')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.snowflake_encrypt(bigint, bytea, bytea)
    IS 'an ID''s 63 bits, encrypted with FF1 and AES';

CREATE FUNCTION @extschema@.snowflake_decrypt(id bigint, key bytea, tweak bytea DEFAULT '')
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION @extschema@.snowflake_decrypt(bigint, bytea, bytea)
    IS 'the inverse of snowflake_encrypt';
