-- What snowflake_check() finds in the stored keys, and in the rights to the horizon.

-- A key from another server may well be above the horizon, but not far ahead of the clock too.
CREATE FUNCTION snowflake_internal.keys_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    last_id CONSTANT bigint := first_id('infinity');
    last_small CONSTANT bigint := largest_small_key();
    last_old CONSTANT bigint := coalesce(old_keys(), -1);
    far CONSTANT bigint := first_id(clock_timestamp() + '1 hour');
    near CONSTANT bigint := first_id(clock_timestamp() + '5 seconds');
    keys record;
    faults text[];
BEGIN
    WITH stored AS MATERIALIZED (
        SELECT table_id, column_name, least(largest, last_id) AS largest,
               CASE WHEN largest <= last_small THEN largest
                    ELSE largest_key(table_id, column_name, last_small, false) END AS small
        FROM id_columns(false), largest_key(table_id, column_name, 9223372036854775807, false) largest
        WHERE largest IS NOT NULL
    ), judged AS (
        -- The horizon is read after the keys, since it moves before they are stored.
        SELECT format('%s.%I', table_id::regclass, column_name) AS label, largest, small,
               CASE WHEN largest >= near THEN
                   largest >= first_id(to_timestamp(horizon_ms() / 1000.0))
                   AND largest >= first_id(clock_timestamp() + '5 seconds')
                   AND (largest >= far OR check_shard(shard_of(largest))) END AS is_ahead
        FROM stored WHERE largest >= near OR small > last_old)
    SELECT string_agg(label, ', ' ORDER BY label) FILTER (WHERE is_ahead) AS ahead,
           max(largest) FILTER (WHERE is_ahead) AS latest,
           string_agg(label, ', ' ORDER BY label) FILTER (WHERE small > last_old) AS unprotected,
           max(small) AS largest_small
    INTO keys FROM judged;

    faults := array_remove(ARRAY[
        'keys lie above the horizon in ' || keys.ahead
            || format(', and read as late as %s. ', date_trunc('second', time_of(keys.latest)))
            || CASE WHEN keys.latest < far THEN 'Call snowflake_advance() with the largest.'
                    ELSE 'Check the clock, and whether they were made in another layout.' END,
        'keys in ' || keys.unprotected
            || format(' read as the layout''s first moments, so a purge by age would delete them. '
                      'Run SELECT snowflake_set_old_keys(%s);', keys.largest_small)], NULL);
    RETURN QUERY VALUES ('keys', CASE faults WHEN '{}' THEN 'ok' ELSE 'error' END,
                         coalesce(nullif(array_to_string(faults, ' And '), ''),
                                  'no key is above the horizon, and no old key has a time'));
END
$$;

CREATE FUNCTION snowflake_internal.rights_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 'rights', 'error',
           format('other roles may set the horizon. Run REVOKE UPDATE, USAGE ON ALL SEQUENCES IN '
                  'SCHEMA snowflake_internal FROM %s;',
                  string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', '))
    FROM pg_class c, aclexplode(relacl)
    WHERE c.oid = 'snowflake_internal.horizon'::regclass
      AND privilege_type = 'UPDATE' AND grantee <> relowner
    HAVING count(*) > 0
$$;
