-- What the conversion asks of the library, and of the user's schema.

-- Null unless the column's whole default is one call. `shard` is its bigint argument: null if it
-- has none, and -1 if that is no constant.
CREATE FUNCTION snowflake_internal.convert_default_call(relation regclass, number smallint,
        OUT function oid, OUT shard bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- Whether a range takes an ID. Null unless the table is partitioned by ranges of that column.
CREATE FUNCTION snowflake_internal.convert_has_room(relation regclass, number smallint, id bigint)
    RETURNS boolean AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;

-- The first value of a query on a table. It runs as the table's owner, whose rights the caller must have,
-- sees all that is committed, and is rolled back, so that a survey gathers no locks.
CREATE FUNCTION snowflake_internal.convert_evaluate(relation regclass, query text, path text)
    RETURNS text AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- Parses the texts as if those columns were bigint, and returns the errors.
CREATE FUNCTION snowflake_internal.convert_rehearse(relations oid[], numbers smallint[], texts text[],
        views oid[])
    RETURNS TABLE (place integer, complaint text)
    AS 'MODULE_PATHNAME', 'snowflake_convert_rehearse' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE ROWS 1;

-- Whether a sequence's log_cnt is above 0. False if it is locked or gone.
CREATE FUNCTION snowflake_internal.convert_is_counting(sequence regclass) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

-- Makes every connection compile its PL/pgSQL functions again, for the owner of a table that changed.
CREATE FUNCTION snowflake_internal.convert_renew_functions(changed regclass) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE FUNCTION snowflake_internal.convert_shard_count() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN least((@extschema@.snowflake_layout_info(@extschema@.snowflake_current_layout())).shards, 65536);

CREATE FUNCTION snowflake_internal.convert_advance() RETURNS regprocedure
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN '@extschema@.snowflake_advance(bigint)'::regprocedure;
