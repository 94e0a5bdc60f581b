DROP FUNCTION @extschema@.snowflake_convert_plan(regclass, name, bigint);
DROP FUNCTION @extschema@.snowflake_convert_clearance(regclass, name);
DROP FUNCTION @extschema@.snowflake_convert_view_ddl(regclass);
DROP FUNCTION @extschema@.snowflake_convert_obstacles(oid, name);
DROP FUNCTION @extschema@.snowflake_convert_views(oid, name);
DROP FUNCTION @extschema@.snowflake_narrow_columns(oid, name);

CREATE TYPE @extschema@.snowflake_convert_column AS (
    relation regclass, name name, number smallint, is_key boolean, is_widened boolean,
    is_replaced boolean, is_stripped boolean, needs_default boolean, largest bigint, complaint text);
CREATE TYPE @extschema@.snowflake_convert_step AS (
    phase text, place integer, object text, statement text, locks regclass[]);
