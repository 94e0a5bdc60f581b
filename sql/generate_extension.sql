\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- What the portable edition lacks, or says in other words
SET snowflake.shard_id = '';
SELECT pg_temp.refusal('SELECT snowflake_nextval()');
SELECT pg_temp.refusal('SELECT snowflake_nextval_batch(0)');
SELECT pg_temp.refusal('SELECT snowflake_lastval()');
SELECT pg_temp.refusal(format('SET snowflake.shard_id = %L; SELECT snowflake_nextval()', v))
FROM unnest('{-1, 8192, 99999999999999999999, five, 5.5, auto}'::text[]) v;
SET snowflake.shard_id = 5;
BEGIN READ ONLY;
SELECT pg_temp.refusal('SELECT snowflake_' || v) FROM unnest('{nextval(), nextval_batch(1)}'::text[]) v;
ROLLBACK;

-- The last values
CREATE TEMP TABLE photos (n serial, id bigint DEFAULT snowflake_nextval(), caption text);
INSERT INTO photos (caption) SELECT NULL FROM generate_series(1, 2000);
SELECT max(id) = snowflake_lastval() AS is_last, lastval() FROM photos;
SELECT snowflake_id(layout => 'default') = snowflake_lastval() AS is_last;

-- Batches, and the counters
SELECT snowflake_stats_reset();
SELECT max(id) = snowflake_lastval() AS is_last FROM snowflake_nextval_batch(50000, 9) id;
SELECT snowflake_shard(snowflake_nextval_batch(2));
SELECT shard, issued, clock_rollbacks, largest_rollback, leased_until, lease_losses
FROM snowflake_stats WHERE shard IN (5, 9);
SELECT snowflake_nextval_batch(100000000) > 0 AS streams LIMIT 1;

-- An ordinary role
CREATE ROLE regress_snowflake_user;
SET ROLE regress_snowflake_user;
SELECT pg_temp.refusal(v)
FROM unnest(ARRAY['SELECT snowflake_stats_reset()',
                  'SELECT snowflake_lease(gen_random_uuid(), '''', 1, ''{}'', false, 1000, 0, 0)',
                  'SELECT setval(''snowflake_horizon'', 1)',
                  'SELECT setval(''snowflake_dumped_horizon'', 1)',
                  'SET snowflake.max_clock_jump = -1', 'SET snowflake.shards = ''''']) v;
RESET ROLE;
DROP ROLE regress_snowflake_user;
