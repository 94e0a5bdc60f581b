-- A serial's sequence stays, and an application may go on calling it. nextval leaves a count of values
-- in log_cnt, which the conversion, setval and a restore all clear. The count is 0 after one call in 33, and
-- always on a standby.

-- Those with such a count that a key with the generator owns, and that nothing else in the schema uses.
CREATE FUNCTION snowflake_internal.convert_called_sequences() RETURNS SETOF regclass
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp SET jit = off
AS $$
    SELECT seqrelid::regclass FROM pg_sequence, LATERAL (
        SELECT (SELECT oid FROM pg_attrdef WHERE (adrelid, adnum) = (refobjid, refobjsubid::smallint)) FROM pg_depend
        WHERE (classid, objid) = ('pg_class'::regclass, seqrelid) AND refobjsubid > 0 OFFSET 0) owner(default_id)
    WHERE CASE WHEN default_id NOT IN (SELECT id FROM unnest(generators()) g, depending_on('pg_proc', g)
                                       WHERE catalog = 'pg_attrdef'::regclass) OR default_id IS NULL THEN false
               WHEN convert_is_counting(seqrelid) THEN NOT convert_is_distributed(seqrelid)
               AND NOT EXISTS (SELECT FROM depending_on('pg_class', seqrelid) WHERE kind = 'n') END
$$;

CREATE FUNCTION snowflake_internal.convert_findings() RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT 'old sequences', 'warning', format(
        'the sequence of a converted key is still called, and gives keys that are not IDs: %s. Have the application '
        'use the column''s default or snowflake_id(). Then ALTER SEQUENCE ... NO MAXVALUE clears this warning.',
        convert_some(array_agg(s::text)))
    FROM convert_called_sequences() s HAVING count(*) > 0
$$;
