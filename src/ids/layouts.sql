-- The type snowflake_layout, the presets, and the database's layout.

CREATE TYPE @extschema@.snowflake_layout;

CREATE FUNCTION snowflake_internal.layout_in(cstring) RETURNS @extschema@.snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_out(@extschema@.snowflake_layout) RETURNS cstring
    AS 'MODULE_PATHNAME', 'snowflake_layout_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_recv(internal) RETURNS @extschema@.snowflake_layout
    AS 'MODULE_PATHNAME', 'snowflake_layout_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_send(@extschema@.snowflake_layout) RETURNS bytea
    AS 'MODULE_PATHNAME', 'snowflake_layout_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE @extschema@.snowflake_layout (
    INPUT = snowflake_internal.layout_in, OUTPUT = snowflake_internal.layout_out,
    RECEIVE = snowflake_internal.layout_recv, SEND = snowflake_internal.layout_send,
    INTERNALLENGTH = 16, ALIGNMENT = double);
COMMENT ON TYPE @extschema@.snowflake_layout
    IS 'the field widths, tick and epoch of a Snowflake ID';

-- Drivers send a string parameter as one of these.
-- Since 1.1.
CREATE CAST (text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;

CREATE FUNCTION snowflake_internal.layout_eq(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_layout_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_ne(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    RETURNS boolean
    AS 'MODULE_PATHNAME', 'snowflake_layout_ne' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION snowflake_internal.layout_hash(@extschema@.snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME', 'snowflake_layout_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR @extschema@.= (
    LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
    FUNCTION = snowflake_internal.layout_eq,
    COMMUTATOR = OPERATOR(@extschema@.=), NEGATOR = OPERATOR(@extschema@.<>),
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES);
CREATE OPERATOR @extschema@.<> (
    LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
    FUNCTION = snowflake_internal.layout_ne,
    COMMUTATOR = OPERATOR(@extschema@.<>), NEGATOR = OPERATOR(@extschema@.=),
    RESTRICT = neqsel, JOIN = neqjoinsel);
CREATE OPERATOR CLASS @extschema@.snowflake_layout_ops
    DEFAULT FOR TYPE @extschema@.snowflake_layout USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 snowflake_internal.layout_hash(@extschema@.snowflake_layout);

CREATE FUNCTION @extschema@.snowflake_layout_info(layout @extschema@.snowflake_layout,
        OUT shards bigint, OUT ids_per_second bigint, OUT ends_at timestamptz)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_info(@extschema@.snowflake_layout)
    IS 'a layout''s shard count, ceiling for each shard, and end';

CREATE FUNCTION snowflake_internal.presets()
    RETURNS TABLE (name text, layout @extschema@.snowflake_layout)
    AS 'MODULE_PATHNAME', 'snowflake_presets' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 13;

CREATE VIEW @extschema@.snowflake_layouts AS
    SELECT * FROM snowflake_internal.presets() p, @extschema@.snowflake_layout_info(p.layout);
COMMENT ON VIEW @extschema@.snowflake_layouts IS 'the preset layouts';
GRANT SELECT ON @extschema@.snowflake_layouts TO PUBLIC;

CREATE FUNCTION @extschema@.snowflake_current_layout() RETURNS @extschema@.snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_current_layout() IS 'this database''s layout';

CREATE FUNCTION @extschema@.snowflake_set_layout(layout @extschema@.snowflake_layout) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_set_layout(@extschema@.snowflake_layout)
    IS 'choose this database''s layout, before its first ID';
REVOKE ALL ON FUNCTION @extschema@.snowflake_set_layout(@extschema@.snowflake_layout) FROM PUBLIC;
