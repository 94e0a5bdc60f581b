-- The horizon that IDs stay below, and the fingerprint of the layout that they were made in.
-- src/generator/catalog/stored.h says how the values are written.

-- Only two are dumped. A restore sets them to whatever the dump holds, and the other two keep that
-- from changing a database that is in use. Any role may dump a database, and its owner may restore
-- it.
-- Since 1.2.
CREATE SEQUENCE snowflake_internal.horizon MINVALUE 0;
CREATE SEQUENCE snowflake_internal.dumped_horizon MINVALUE 0;
CREATE SEQUENCE snowflake_internal.layout_in_use MINVALUE 0;
CREATE SEQUENCE snowflake_internal.dumped_layout MINVALUE 0;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA snowflake_internal TO PUBLIC;
GRANT UPDATE ON snowflake_internal.dumped_horizon, snowflake_internal.dumped_layout
    TO pg_database_owner;

-- Dumps of 1.0 and 1.1 set two of these, and may grant rights on all four.
CREATE SEQUENCE @extschema@.snowflake_horizon MINVALUE 0;
CREATE SEQUENCE @extschema@.snowflake_dumped_horizon MINVALUE 0 MAXVALUE 9000000000000;
CREATE SEQUENCE @extschema@.snowflake_layout_in_use MINVALUE 0;
GRANT SELECT ON @extschema@.snowflake_horizon, @extschema@.snowflake_dumped_horizon,
    @extschema@.snowflake_layout_in_use TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_horizon TO pg_database_owner;
-- Since 1.1.
CREATE SEQUENCE @extschema@.snowflake_dumped_layout MINVALUE 0;
GRANT SELECT ON @extschema@.snowflake_dumped_layout TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_layout TO pg_database_owner;

COMMENT ON SEQUENCE @extschema@.snowflake_horizon
    IS 'shows a Unix time in ms that every ID made here is below; setting it has no effect';
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_horizon IS 'internal: takes an older dump''s horizon';
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_layout IS 'internal: takes an older dump''s layout';
COMMENT ON SEQUENCE @extschema@.snowflake_layout_in_use IS 'internal: takes an older dump''s grants';

SELECT pg_extension_config_dump('@extschema@.snowflake_dumped_horizon'::regclass, ''::text);
SELECT pg_extension_config_dump('@extschema@.snowflake_dumped_layout'::regclass, ''::text);
SELECT pg_extension_config_dump('snowflake_internal.dumped_horizon'::regclass, ''::text);
SELECT pg_extension_config_dump('snowflake_internal.dumped_layout'::regclass, ''::text);

-- A Unix time in ms, or 0 before the first ID.
CREATE FUNCTION snowflake_internal.horizon_ms() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_horizon_ms' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

CREATE FUNCTION @extschema@.snowflake_id_bound() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id_bound()
    IS 'an ID that none made in this database so far is above';

CREATE FUNCTION @extschema@.snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint)
    IS 'make every later ID in this database larger than this one';
REVOKE ALL ON FUNCTION @extschema@.snowflake_advance(bigint) FROM PUBLIC;

CREATE FUNCTION @extschema@.snowflake_reset_horizon() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_reset_horizon()
    IS 'forget what was issued, after a clock that was far ahead';
REVOKE ALL ON FUNCTION @extschema@.snowflake_reset_horizon() FROM PUBLIC;
