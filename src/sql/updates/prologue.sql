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
