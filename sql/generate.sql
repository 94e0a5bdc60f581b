\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- The shard id
SET snowflake.shard_id = '';
SELECT v, left(pg_temp.refusal('SELECT snowflake_' || v), 5)
FROM unnest('{nextval(), id(), nextval_batch(0)}'::text[]) v;
SELECT v, left(pg_temp.refusal(format('SET snowflake.shard_id = %L; SELECT snowflake_nextval()', v)), 5)
FROM unnest('{-1, 8192, 99999999999999999999, five, 5.5, auto}'::text[]) v;
SELECT pg_temp.refusal(format('SELECT snowflake_nextval(%s)', v))
FROM unnest('{-1, -2, 8192, 4294967301}'::bigint[]) v;
SET snowflake.shard_id = ' 05 ';
BEGIN;
SET LOCAL snowflake.shard_id = 8191;
SELECT snowflake_shard(snowflake_nextval());
COMMIT;
SELECT snowflake_shard(snowflake_nextval()), snowflake_nextval(NULL) IS NULL AS null_out;
PREPARE untyped AS SELECT snowflake_shard(snowflake_nextval($1 % 2000));
EXECUTE untyped(31341);

-- A column default: unique, ascending, and true to the clock
CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n serial,
                     before timestamptz);
SELECT clock_timestamp() AS started \gset
INSERT INTO photos (before) SELECT NULL FROM generate_series(1, 20000);
SELECT count(*), bool_and(id > coalesce(previous, -1)) AS ascending,
       bool_and(snowflake_between(id, date_trunc('ms', :'started'::timestamptz), now())) AS on_time
FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM photos) p;
DROP TABLE photos;

-- Two tables at the same instant
CREATE TEMP TABLE a (id bigint DEFAULT snowflake_nextval(), n int);
CREATE TEMP TABLE b (id bigint DEFAULT snowflake_nextval(), n int);
WITH first AS (INSERT INTO a (n) SELECT generate_series(1, 1000) RETURNING n)
INSERT INTO b (n) TABLE first;
SELECT count(DISTINCT id) FROM (TABLE a UNION ALL TABLE b) both_tables;

-- One ID every 2 ms
SELECT count(*) AS buckets, min(n), max(n)
FROM (SELECT count(*) AS n
      FROM (SELECT snowflake_nextval(77) AS id, pg_sleep(0.002) FROM generate_series(1, 64)) slow
      GROUP BY id % 16) buckets;

-- Batches
SELECT count(DISTINCT id), bool_and(id > coalesce(previous, -1)) AS ascending,
       bool_and(snowflake_shard(id) = 9) AS one_shard
FROM (SELECT id, lag(id) OVER () AS previous FROM snowflake_nextval_batch(50000, 9) id) batch;
SELECT snowflake_shard(snowflake_nextval_batch(2));
SELECT count(*) FROM snowflake_nextval_batch(0);
SELECT pg_temp.refusal(format('SELECT snowflake_nextval_batch(%s)', v))
FROM unnest(ARRAY['-1', '100000001', '0, 8192']) v;

-- Read-only transactions
BEGIN READ ONLY;
SELECT left(pg_temp.refusal('SELECT snowflake_' || v), 5) FROM unnest('{nextval(), nextval_batch(1)}'::text[]) v;
SELECT pg_temp.refusal('SELECT snowflake_' || v)
FROM unnest(ARRAY['advance(1)', 'reset_horizon()', 'set_layout(''default'')']) v;
ROLLBACK;

-- snowflake_advance
SELECT snowflake_compose(clock_timestamp() + '50 ms', 8191, 1023) AS ahead \gset
SELECT snowflake_advance(:ahead);
SELECT snowflake_nextval(0) > :ahead AS above;
SELECT regexp_replace(pg_temp.refusal(format('SELECT snowflake_advance(%s)', v)), '\d{15,}|\d+\.\d+', 'N', 'g')
FROM unnest(ARRAY[-1, snowflake_first_id(now() + '61 min')]) v;

-- An ordinary role
CREATE ROLE regress_snowflake_user;
SET ROLE regress_snowflake_user;
SET search_path = '';
SELECT public.snowflake_between(public.snowflake_nextval(), now() - interval '1 s', 'infinity');
RESET search_path;
SELECT name FROM snowflake_check() WHERE name IN ('shard_id', 'clock', 'layout', 'columns');
SELECT pg_temp.refusal(v)
FROM unnest(ARRAY['SELECT snowflake_advance(1)', 'SELECT snowflake_reset_horizon()',
                  'SELECT snowflake_set_layout(''twitter'')']) v;
RESET ROLE;
DROP ROLE regress_snowflake_user;
