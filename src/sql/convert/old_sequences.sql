-- A serial's sequence stays, and an application may go on calling it. nextval leaves a count of values
-- in log_cnt, which the conversion, setval and a restore all clear. The count is 0 after one call in 33, and
-- always on a standby.

-- The sequences that have such a count, that a key with the generator owns, and that nothing else in the schema uses.
CREATE FUNCTION snowflake_internal.convert_called_sequences() RETURNS SETOF regclass
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET lock_timeout = '1ms' SET jit = off
AS $$
DECLARE
    sequence regclass;
    is_called boolean;
BEGIN
    FOR sequence IN
        SELECT s.sequence FROM unnest(generators()) g, convert_depending_on('pg_proc', g) d,
               LATERAL (SELECT adrelid, adnum FROM pg_attrdef WHERE (tableoid, oid) = (d.catalog, d.id) LIMIT 1) key,
               convert_owned_sequences(key.adrelid, key.adnum) s
        WHERE NOT convert_is_distributed(s.sequence)
          AND NOT EXISTS (SELECT FROM convert_depending_on('pg_class', s.sequence) u WHERE u.kind = 'n')
    LOOP
        BEGIN
            EXECUTE format('SELECT log_cnt > 0 FROM %s', sequence) INTO is_called;
            IF is_called THEN RETURN NEXT sequence; END IF;
            -- Rolling back lets go of the lock.
            RAISE no_data_found;
        EXCEPTION WHEN OTHERS THEN NULL;  -- Also if it is locked, gone, or cannot be read here.
        END;
    END LOOP;
END
$$;

-- It has the rights to read the sequences, and shows none of their values.
CREATE FUNCTION snowflake_internal.convert_findings() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'old sequences', 'warning', format(
        'the sequence of a converted key is still called, and gives keys that are no IDs: %s. Have the application '
        'use the column''s default or snowflake_id(). Then ALTER SEQUENCE ... NO MAXVALUE clears this warning.',
        convert_some(array_agg(s::text)))
    FROM convert_called_sequences() s HAVING count(*) > 0
$$;
