-- The type snowflake_layout, the presets, and the database's layout.

CREATE TYPE @extschema@.snowflake_layout;

CREATE FUNCTION @extschema@.snowflake_layout_in(cstring) RETURNS @extschema@.snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_in(cstring) IS 'internal: I/O';

CREATE FUNCTION @extschema@.snowflake_layout_out(@extschema@.snowflake_layout) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_out(@extschema@.snowflake_layout)
    IS 'internal: I/O';

CREATE FUNCTION @extschema@.snowflake_layout_recv(internal) RETURNS @extschema@.snowflake_layout
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_recv(internal) IS 'internal: I/O';

CREATE FUNCTION @extschema@.snowflake_layout_send(@extschema@.snowflake_layout) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_send(@extschema@.snowflake_layout)
    IS 'internal: I/O';

CREATE TYPE @extschema@.snowflake_layout (
    INPUT = @extschema@.snowflake_layout_in, OUTPUT = @extschema@.snowflake_layout_out,
    RECEIVE = @extschema@.snowflake_layout_recv, SEND = @extschema@.snowflake_layout_send,
    INTERNALLENGTH = 16, ALIGNMENT = double);
COMMENT ON TYPE @extschema@.snowflake_layout
    IS 'the field widths, tick and epoch of a Snowflake ID';

-- Drivers send a string parameter as one of these.
CREATE CAST (text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;

CREATE FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    IS 'internal: implementation of = operator';

CREATE FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout,
        @extschema@.snowflake_layout)
    IS 'internal: implementation of <> operator';

CREATE FUNCTION @extschema@.snowflake_layout_hash(@extschema@.snowflake_layout) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_hash(@extschema@.snowflake_layout)
    IS 'internal: hash';

CREATE OPERATOR @extschema@.= (
    LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
    FUNCTION = @extschema@.snowflake_layout_eq,
    COMMUTATOR = OPERATOR(@extschema@.=), NEGATOR = OPERATOR(@extschema@.<>),
    RESTRICT = eqsel, JOIN = eqjoinsel, HASHES);
CREATE OPERATOR @extschema@.<> (
    LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
    FUNCTION = @extschema@.snowflake_layout_ne,
    COMMUTATOR = OPERATOR(@extschema@.<>), NEGATOR = OPERATOR(@extschema@.=),
    RESTRICT = neqsel, JOIN = neqjoinsel);
CREATE OPERATOR CLASS @extschema@.snowflake_layout_ops
    DEFAULT FOR TYPE @extschema@.snowflake_layout USING hash AS
    OPERATOR 1 @extschema@.=,
    FUNCTION 1 @extschema@.snowflake_layout_hash(@extschema@.snowflake_layout);

CREATE FUNCTION @extschema@.snowflake_layout_info(layout @extschema@.snowflake_layout,
        OUT shards bigint, OUT ids_per_second bigint, OUT ends_at timestamptz)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_layout_info(@extschema@.snowflake_layout)
    IS 'a layout''s shard count, ceiling for each shard, and end';

CREATE FUNCTION @extschema@.snowflake_presets()
    RETURNS TABLE (name text, layout @extschema@.snowflake_layout)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 13;
COMMENT ON FUNCTION @extschema@.snowflake_presets() IS 'internal: use the view snowflake_layouts';

CREATE VIEW @extschema@.snowflake_layouts AS
    SELECT * FROM @extschema@.snowflake_presets() p, @extschema@.snowflake_layout_info(p.layout);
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
