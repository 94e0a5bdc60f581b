-- Takes ACCESS EXCLUSIVE on all the relations or on none, until it has them all.
CREATE FUNCTION snowflake_internal.take_locks(relations regclass[]) RETURNS void
    AS 'MODULE_PATHNAME', 'snowflake_take_locks' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
