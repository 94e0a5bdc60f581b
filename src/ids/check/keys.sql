-- What snowflake_check() finds in the stored keys, and in the rights to the horizon.

-- A key from another server may well be above the horizon, but not far ahead of the clock too.
-- The caller needs no rights on the tables, and learns only of keys that are ahead of the clock.
CREATE FUNCTION snowflake_internal.keys_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    last_id CONSTANT bigint := first_id('infinity');
    far CONSTANT bigint := first_id(clock_timestamp() + '1 hour');
    near CONSTANT bigint := first_id(clock_timestamp() + '5 seconds');
BEGIN
    RETURN QUERY
    WITH stored AS MATERIALIZED (
        SELECT table_id, column_name, least(largest, last_id) AS largest
        FROM id_columns(false), largest_key(table_id, column_name, 9223372036854775807, false) largest
        WHERE largest >= near)
    SELECT 'keys', CASE count(*) WHEN 0 THEN 'ok' ELSE 'error' END,
           coalesce('keys lie above the horizon in ' || string_agg(label, ', ' ORDER BY label)
                    || format(', and read as late as %s. ', date_trunc('second', time_of(max(largest))))
                    || CASE WHEN max(largest) < far THEN 'Call snowflake_advance() with the largest.'
                            ELSE 'Check the clock, and whether they were made in another layout.' END,
                    'no key is above the horizon')
    FROM stored, format('%s.%I', table_id::regclass, column_name) label
    -- The horizon is read after the keys, since it moves before they are stored.
    WHERE largest >= first_id(to_timestamp(horizon_ms() / 1000.0))
      AND largest >= first_id(clock_timestamp() + '5 seconds')
      AND (largest >= far OR check_shard(shard_of(largest)));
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
