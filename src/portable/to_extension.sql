-- Replaces the portable edition with the extension, in one transaction. As a superuser:
--
--     psql "$DATABASE_URL" -f src/portable/to_extension.sql
\set ON_ERROR_STOP on
BEGIN ISOLATION LEVEL READ COMMITTED;
\ir moving.sql

DO $$
DECLARE
    home name;
    pool record;
    object record;
BEGIN
    IF to_regprocedure('snowflake_portable.edition_version()') IS NULL THEN
        PERFORM pg_temp.refuse('this database does not have the portable edition', 'Run CREATE EXTENSION snowflake.');
    ELSIF snowflake_portable.database_shard() IS NOT NULL AND (snowflake_portable.is_setting_empty()
          OR snowflake_portable.default_shard() <> snowflake_portable.database_shard()) THEN
        -- In postgresql.conf, it would also win over the shards of the server's other databases.
        PERFORM pg_temp.refuse('snowflake.shard_id is not this database''s shard, and the extension has no other record of it',
            format('Run ALTER DATABASE %I SET snowflake.shard_id = %s, and let the application reconnect.',
                   current_database(), snowflake_portable.database_shard()));
    END IF;
    home := snowflake_portable.home_schema();

    INSERT INTO leaving
    SELECT 'pg_proc'::regclass, oid FROM pg_proc
    WHERE oid IN (SELECT snowflake_portable.public_routines()) OR pronamespace = 'snowflake_portable'::regnamespace
    UNION ALL SELECT 'pg_operator', oid FROM pg_operator WHERE oprleft = format('%I.snowflake_layout', home)::regtype
    UNION ALL SELECT 'pg_type', format('%I.snowflake_layout', home)::regtype
    UNION ALL SELECT 'pg_class', to_regclass(format('%I.%I', home, view))
              FROM unnest('{snowflake_layouts, snowflake_pool}'::name[]) view
    UNION ALL SELECT 'pg_class', oid FROM pg_class
              WHERE relnamespace = 'snowflake_portable'::regnamespace AND relkind IN ('r', 'v', 'S');
    PERFORM pg_temp.step_aside(home);

    EXECUTE format('CREATE EXTENSION snowflake SCHEMA %I', home);
    EXECUTE format('SELECT %1$I.snowflake_set_layout($1::%1$I.snowflake_layout), %1$I.snowflake_set_old_keys($2)', home)
        USING (snowflake_portable.recorded_layout()).printed, snowflake_portable.recorded_old_keys();
    IF snowflake_portable.recorded_spread() IS NOT NULL THEN
        EXECUTE format('SELECT %I.snowflake_spread_old_keys($1)', home)
            USING snowflake_portable.show_shards(multirange(snowflake_portable.recorded_spread()));
    END IF;
    PERFORM pg_temp.take_steps();

    -- After the tables' locks, which a writer takes before the word's. From here on, no ID is made.
    SELECT * INTO pool FROM snowflake_portable.pool_handover();
    ALTER SEQUENCE snowflake_portable.word CACHE 1;
    IF snowflake_portable.horizon_tick() > 0 THEN
        EXECUTE format('SELECT %I.snowflake_advance($1)', home) USING snowflake_portable.id_of(
            greatest(snowflake_portable.reached_tick() + 1, snowflake_portable.clock_tick()), 0, 0,
            snowflake_portable.recorded_layout());
    END IF;
    IF pool.shards IS NOT NULL THEN
        EXECUTE format('SELECT %I.snowflake_set_pool($1, $2, $3, false)', home)
            USING pool.shards, pool.period, pool.start_at;
    END IF;

    FOR object IN
        SELECT kind, string_agg(identity, ', ') AS names
        FROM leaving, pg_identify_object(catalog, id, 0),
             LATERAL (SELECT CASE catalog WHEN 'pg_proc'::regclass THEN 'routine' ELSE type END) named(kind)
        GROUP BY kind ORDER BY array_position('{view, operator, table, routine, type, sequence}', kind)
    LOOP
        EXECUTE format('DROP %s %s', object.kind, object.names);
    END LOOP;
    DROP TYPE snowflake_portable.layout;
    DROP SCHEMA snowflake_portable, snowflake_leaving;
END $$;
COMMIT;
