-- Whoever needs a view or table that the update locks queues behind it, lease requests too. It is
-- better to fail, and be run again.
SET LOCAL lock_timeout = '1s';

DO $$
BEGIN
    -- Before then, CREATE OR REPLACE would adopt a planted function, and leave it its owner.
    IF current_setting('server_version_num')::integer < 140005 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot update snowflake safely on PostgreSQL %s',
                             current_setting('server_version')),
            HINT = 'Install the latest minor release of PostgreSQL first.';
    END IF;
END
$$;

-- A connection keeps the library that it loaded. An old one would give old keys a time, and lacks
-- functions that the new SQL names. Only Linux shows which connections those are.
DO $$
DECLARE
    stale integer[] := ARRAY(
        SELECT pid FROM pg_stat_activity
        WHERE datname = current_database()
          AND position('/snowflake.so (deleted)'::bytea
                       IN pg_read_binary_file(format('/proc/%s/maps', pid), 0, 10000000, true)) > 0);
BEGIN
    IF stale <> '{}' THEN
        RAISE object_in_use USING
            MESSAGE = 'cannot update snowflake while connections use its old library',
            DETAIL = format('Their process IDs are %s.', stale),
            HINT = 'Have them connect again. If the library is preloaded, restart the server.';
    END IF;
EXCEPTION WHEN insufficient_privilege OR internal_error THEN
    NULL;  -- the system does not let us look
END
$$;
