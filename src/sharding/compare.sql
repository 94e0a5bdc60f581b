-- What two servers compare, and what the target learns from the rows that it got.

CREATE FUNCTION snowflake_internal.hash_rows(leaf regclass, column_name name, shards text,
        OUT row_count bigint, OUT hash bigint)
    AS 'MODULE_PATHNAME', 'snowflake_hash_rows' LANGUAGE c STABLE STRICT PARALLEL UNSAFE;

-- The settings make a value's text the same on every server. The sum is modulo 2^64, as each
-- partition's is, so that it does not matter how the rows are partitioned.
CREATE FUNCTION snowflake_internal.checksums(shards int4multirange,
        keys snowflake_internal.move_key[])
    RETURNS TABLE (table_name text, row_count bigint, checksum numeric)
    LANGUAGE sql STABLE STRICT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
    SET timezone = 'UTC' SET datestyle = 'ISO' SET intervalstyle = 'postgres'
    SET extra_float_digits = 1 SET bytea_output = 'hex' SET lc_monetary = 'C' AS $$
    SELECT key.relation::text, coalesce(sum(row_count), 0),
           coalesce(mod(sum(hash + (hash < 0)::integer * modulus), min(modulus)), 0)
    FROM unnest(keys) WITH ORDINALITY key
    LEFT JOIN LATERAL (SELECT * FROM move_leaves(ARRAY[ROW(relation, column_name)::move_key]) l,
                                     hash_rows(leaf, l.column_name, show_shards(shards))) part ON true,
    (VALUES (18446744073709551616)) power(modulus)
    GROUP BY ordinality, key.relation ORDER BY ordinality
$$;

CREATE FUNCTION @extschema@.snowflake_checksum(shards text, keys text[])
    RETURNS TABLE (table_name text, row_count bigint, checksum numeric)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT table_name, row_count, checksum
    FROM snowflake_internal.checksums(snowflake_internal.parse_shards(shards),
        snowflake_internal.move_keys(keys, pg_catalog.current_schemas(true)));
END;
COMMENT ON FUNCTION @extschema@.snowflake_checksum(text, text[])
    IS 'the number and a hash of each table''s rows in these shards, to compare with a copy''s';

CREATE FUNCTION snowflake_internal.largest_of_keys(labels text[], schemas name[]) RETURNS bigint
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp SET row_security = off AS $$
DECLARE
    keys move_key[];
    key move_key;
    largest bigint;
BEGIN
    IF labels IS NOT NULL THEN
        keys := ARRAY(SELECT parse_key(label, schemas) FROM unnest(labels) label);
    ELSE
        keys := ARRAY(
            SELECT ROW(table_id, column_name)::move_key
            FROM id_columns(false) JOIN pg_class c ON c.oid = table_id
            WHERE relpersistence <> 't'
              AND base_type(type_id) = ANY ('{bigint,integer,smallint}'::regtype[]));
    END IF;
    FOREACH key IN ARRAY keys LOOP
        EXECUTE format('SELECT greatest($1, max(%I)) FROM %s WHERE %1$I >= 0', key.column_name,
                       key.relation) INTO largest USING largest;
    END LOOP;
    RETURN largest;
END
$$;

-- It takes the grant on snowflake_advance.
CREATE FUNCTION @extschema@.snowflake_advance_past(keys text[] = NULL) RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT largest
    FROM snowflake_internal.largest_of_keys(keys, pg_catalog.current_schemas(true)) largest,
         @extschema@.snowflake_advance(largest);
END;
COMMENT ON FUNCTION @extschema@.snowflake_advance_past(text[])
    IS 'make every later ID in this database larger than the keys that it holds';
