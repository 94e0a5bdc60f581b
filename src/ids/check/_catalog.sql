-- What several topics read from the catalog. None of these locks a table of the user's.

CREATE FUNCTION snowflake_internal.depending_on(used_catalog regclass, used oid)
    RETURNS TABLE (catalog oid, id oid, part integer, used_part integer, kind "char")
    AS 'MODULE_PATHNAME', 'snowflake_depending_on' LANGUAGE c STABLE STRICT PARALLEL SAFE ROWS 3;

-- Those columns, and all that hold their values: through inheritance both ways and, if it follows
-- references, through foreign keys to any depth.
CREATE FUNCTION snowflake_internal.linked_columns(tables oid[], numbers smallint[], follows_references boolean)
    RETURNS TABLE (table_id oid, column_name name, type_id oid, type_modifier integer)
    AS 'MODULE_PATHNAME', 'snowflake_linked_columns' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- A default's first layout, wherever it stands. If the whole default is a call, also its constant shard.
CREATE FUNCTION snowflake_internal.default_constants(tree pg_node_tree,
        OUT is_call boolean, OUT shard bigint, OUT layout text)
    AS 'MODULE_PATHNAME', 'snowflake_default_constants' LANGUAGE c STABLE STRICT PARALLEL SAFE;
