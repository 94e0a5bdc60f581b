\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude
SET snowflake.shard_id = 5;

-- Before there is a pool
SELECT count(*) AS shards, (SELECT count(*) FROM snowflake_check() WHERE name = 'pool') AS findings
FROM snowflake_pool;

-- What is refused leaves nothing behind
SELECT pg_temp.refusal(format('SELECT snowflake_set_pool(%L)', v))
FROM unnest('{NULL, "", "100,", 100..200, 200-100, -1, 99999999999999999999, 8000-8192, 0-9}'::text[]) v;
SELECT pg_temp.refusal(format('SELECT snowflake_set_pool(''100'', %L)', v))
FROM unnest('{NULL, 0, -30 s, 999 ms, 61 min, 1 month}'::text[]) v;
SELECT pg_temp.refusal(format('SELECT snowflake_set_pool(''100'', start_at => %L)', v))
FROM unnest('{infinity, -infinity, 3000-01-01}'::text[]) v;
SELECT to_regclass('snowflake_internal.pool_spans');

-- A list as people type it
SELECT snowflake_set_pool(E' 102 - 103,\n100, 0100-101 ,200\t', '1 hour');
SELECT shard, is_reserved, holder, span_end FROM snowflake_pool;
CALL snowflake_reserve() \gset
SELECT :shard AS shard, :'layout' AS layout, :end_ms - :now_ms BETWEEN 1800000 AND 3600000 AS lasts;
SELECT shard, holder = session_user || ' pg_regress/pool' AS is_named,
       extract(epoch FROM span_end) * 1000 = :end_ms AS has_the_end
FROM snowflake_pool WHERE is_reserved;
SELECT status, detail FROM snowflake_check() WHERE name = 'pool';
\set VERBOSITY terse
CALL snowflake_reserve(100);
CALL snowflake_reserve(100, NULL, 9223372036854775807);

-- A change that is rolled back
BEGIN;
SELECT snowflake_set_pool('300');
SELECT pg_temp.refusal('SELECT snowflake_nextval(300)');
ROLLBACK;
SELECT snowflake_shard(snowflake_nextval(300));

-- The other tests get the database as it was
SELECT snowflake_set_pool(' None ');
CALL snowflake_reserve();
DROP TABLE snowflake_internal.pool_settings, snowflake_internal.pool_spans;
DROP FUNCTION snowflake_internal.pool_record();
ALTER SEQUENCE snowflake_internal.pool_reach RESTART;
SELECT oid AS here FROM pg_database WHERE datname = current_database() \gset
ALTER ROLE ALL RESET snowflake_pool.note_:here;
SELECT snowflake_reset_horizon();
