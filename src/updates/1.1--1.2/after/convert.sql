-- An earlier release did not alter a bigserial's sequence, which therefore looks as if it were still called.
DO $$
DECLARE
    s record;
BEGIN
    FOR s IN SELECT seqrelid::regclass AS sequence, seqcache FROM pg_sequence
             WHERE seqrelid IN (SELECT snowflake_internal.convert_called_sequences()) LOOP
        EXECUTE format('ALTER SEQUENCE %s CACHE %s', s.sequence, s.seqcache);
    END LOOP;
END
$$;
