-- Whoever needs a view or table that the update locks queues behind it, lease requests too. It is
-- better to fail, and be run again.
SET LOCAL lock_timeout = '1s';
SET LOCAL client_min_messages = warning;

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

-- A connection keeps the library that it loaded, and an older one lacks functions that this script
-- names. This one is new in 1.3.
DO $$
BEGIN
    CREATE FUNCTION snowflake_internal.library_probe() RETURNS int4multirange
        AS 'MODULE_PATHNAME', 'snowflake_default_shards' LANGUAGE c;
    DROP FUNCTION snowflake_internal.library_probe();
EXCEPTION WHEN undefined_function THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot update snowflake from a connection that has loaded its old library',
        HINT = 'Connect again. If the library is in shared_preload_libraries, restart the server.';
END
$$;
