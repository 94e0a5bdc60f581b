-- The mark tells a seal that was made here from one that a dump brought. Like all of an extension's
-- objects it reaches standbys, backups and pg_upgrade, and is made anew by a restore.
--
-- It is the sequence's upper half, which a script that adds to every sequence leaves alone. It is 1
-- until the first seal. A script that resets every sequence makes it 0, and then no seal is a copy.
CREATE SEQUENCE snowflake_internal.database_mark;
GRANT SELECT ON snowflake_internal.database_mark TO PUBLIC;
SELECT pg_catalog.setval('snowflake_internal.database_mark'::pg_catalog.regclass, 6442450944);

CREATE FUNCTION snowflake_internal.own_mark() RETURNS bigint
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    AS 'SELECT last_value >> 32 FROM database_mark';

-- Two first seals at once agree on the value, so it takes no lock.
CREATE FUNCTION snowflake_internal.settle_mark() RETURNS void
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SECURITY DEFINER
    SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT setval('database_mark', (mark << 32) + (1::bigint << 31))
    FROM pg_control_system(), pg_database d, LATERAL (
        SELECT 2 + (hashtextextended(concat_ws(' ', system_identifier, d.oid,
                                               extract(epoch FROM pg_postmaster_start_time())), 0)
                    & 1073741823)) chosen(mark)
    WHERE datname = current_database() AND own_mark() = 1
$$;
