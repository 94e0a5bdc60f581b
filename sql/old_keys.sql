\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SET snowflake.shard_id = 5;
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_id());
INSERT INTO orders VALUES (-7), (1), (50000), (snowflake_compose('2025-06-01', 5, 0));
INSERT INTO orders DEFAULT VALUES;

-- Small keys have no time, with nothing recorded: here, those of the layout's first minute.
SELECT snowflake_old_keys(), snowflake_first_id('2025-01-01 00:01+00') - 1 AS first_minute;
SELECT id, snowflake_timestamp(id), snowflake_between(id, '-infinity', 'infinity') AS between, d.*
FROM unnest('{-7,0,50000,503316479999,503316480000}'::bigint[]) id, snowflake_decode(id) d;

-- A smaller bound changes nothing, and a larger one counts.
SELECT FROM snowflake_set_old_keys(50000);
SELECT snowflake_old_keys();
INSERT INTO orders VALUES (7000000000000);
SELECT FROM snowflake_set_old_keys(7000000000000);
SELECT snowflake_old_keys(), snowflake_timestamp(7000000000000), snowflake_timestamp(7000000000001);

-- What stays arithmetic.
SELECT snowflake_shard(50000), snowflake_sequence(50000), snowflake_timestamp(50000, 'default'),
       snowflake_between(50000, '-infinity', 'infinity', 'default'), snowflake_first_id('-infinity');

-- Each purge deletes the one row that is old, and no row whose key is.
CREATE FUNCTION pg_temp.purged(condition text) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    EXECUTE format('WITH d AS (DELETE FROM orders WHERE %s RETURNING id) SELECT array_agg(id) FROM d', condition) INTO ids;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN ids;
END
$$;
CREATE TEMP VIEW purges AS
SELECT pg_temp.purged(condition), condition FROM unnest(ARRAY[
    $$snowflake_timestamp(id) < now() - interval '90 days'$$,
    $$NOT snowflake_timestamp(id) >= now() - interval '90 days'$$,
    $$snowflake_timestamp(id)::date < current_date - 90$$,
    $$(snowflake_decode(id)).created_at < now() - interval '90 days'$$,
    $$snowflake_between(id, '-infinity', now() - interval '90 days')$$,
    $$NOT snowflake_between(id, now() - interval '90 days', 'infinity')$$]) condition;
TABLE purges;
SET snowflake.rewrite_time_queries = off;
SELECT DISTINCT purged FROM purges;
RESET snowflake.rewrite_time_queries;

-- A kept plan follows the bound, and the bound follows the transaction.
PREPARE timed AS SELECT count(*) FROM orders WHERE snowflake_timestamp(id) < '2026-01-01';
EXECUTE timed;
BEGIN;
SELECT FROM snowflake_set_old_keys(snowflake_first_id('2025-07-01'));
EXECUTE timed;
ROLLBACK;
EXECUTE timed;

SELECT split_part(pg_temp.refusal($$SELECT snowflake_set_old_keys(9000000000000000000)$$), E'\n', 1);
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT pg_temp.refusal('SELECT snowflake_set_old_keys(1)');
RESET ROLE;
DROP ROLE regress_stranger;

SELECT FROM snowflake_set_old_keys(NULL);
SELECT snowflake_old_keys();
DROP VIEW purges;
DROP TABLE orders;
