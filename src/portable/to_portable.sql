-- Replaces the extension with the portable edition, in one transaction. As a superuser:
--
--     psql "$DATABASE_URL" -f src/portable/to_portable.sql
--
-- The edition will belong to the database's owner, or with -v owner=ROLE to that role.
\set ON_ERROR_STOP on
BEGIN ISOLATION LEVEL READ COMMITTED;
\ir moving.sql

\if :{?owner}
\else
    SELECT pg_get_userbyid(datdba) AS owner FROM pg_database WHERE datname = current_database() \gset
\endif

DO $$
BEGIN
    IF to_regclass('snowflake_internal.pool_reach') IS NULL THEN
        PERFORM pg_temp.refuse('this database does not have the extension snowflake, in version 1.3 or later',
                               'Update the extension if it has one. If not, run snowflake.sql.');
    ELSIF current_setting('snowflake.shard_id', true) ~* 'auto' OR current_setting('snowflake.registry', true) <> ''
          OR EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN
        PERFORM pg_temp.refuse('the portable edition has no leases, and does not know Citus',
                               'Give this server a shard of its own, and turn those off.');
    END IF;
END $$;

SELECT nspname AS home, snowflake_internal.current_layout() AS layout,
       quote_nullable(snowflake_internal.old_keys()) AS old_keys
FROM pg_namespace WHERE oid = snowflake_internal.extension_schema() \gset

INSERT INTO leaving
SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' AND extname = 'snowflake';
SELECT FROM pg_temp.step_aside(:'home') \gset

SET LOCAL ROLE :"owner";
SET LOCAL search_path = :"home";
\ir snowflake.sql
SET LOCAL search_path = pg_catalog, pg_temp;
SELECT FROM :"home".snowflake_set_layout(:'layout':::"home".snowflake_layout) layout,
            :"home".snowflake_set_shard(snowflake_portable.default_shard()) shard \gset
-- The bound on small keys follows from the layout, and must not become a record.
SELECT count(:"home".snowflake_set_old_keys(:old_keys::bigint)) AS recorded WHERE :old_keys > :"home".snowflake_old_keys() \gset
SET LOCAL ROLE NONE;

DO $$
DECLARE
    home CONSTANT name := snowflake_portable.home_schema();
    pool record;
BEGIN
    PERFORM pg_temp.take_steps();

    -- After the tables' locks, which a writer takes first. From here on, the horizon does not move.
    SELECT * INTO pool FROM snowflake_internal.pool_handover();
    ALTER SEQUENCE snowflake_internal.horizon CACHE 1;
    IF snowflake_internal.horizon_ms() > 0 THEN
        EXECUTE format('SELECT %I.snowflake_advance($1)', home) USING snowflake_portable.first_id_at(
            greatest(snowflake_portable.time_at(snowflake_internal.horizon_ms()), clock_timestamp()),
            snowflake_portable.recorded_layout());
    END IF;
    IF pool.shards IS NOT NULL THEN
        EXECUTE format('SELECT %I.snowflake_set_pool($1, $2, $3, false)', home)
            USING pool.shards, pool.period, pool.start_at;
        -- Shards that have left the pool may still have live spans.
        PERFORM snowflake_portable.pool_keep_server_off(NULL, NULL, max(removed_end_ms), NULL)
        FROM snowflake_internal.pool_read_notes(snowflake_internal.pool_recorded_note()) WHERE is_own;
        EXECUTE format('ALTER DATABASE %I RESET snowflake_pool.shards', current_database());
    END IF;

    DROP TABLE IF EXISTS snowflake_internal.pool_settings, snowflake_internal.pool_spans;
    DROP FUNCTION IF EXISTS snowflake_internal.pool_record();
    DROP EXTENSION snowflake;
    EXECUTE format('DROP FUNCTION IF EXISTS %1$I.snowflake_recorded_layout(), %1$I.snowflake_recorded_old_keys(), '
                   '%1$I.snowflake_recorded_spread()', home);
    DROP SCHEMA snowflake_leaving;
END $$;
COMMIT;
