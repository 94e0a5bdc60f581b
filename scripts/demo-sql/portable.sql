\set ECHO queries
SELECT snowflake_set_shard(5);
CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), caption text);
INSERT INTO photos (caption) SELECT 'photo ' || g FROM generate_series(1, 200000) g;
SELECT id, d.*, snowflake_to_base62(id) AS base62 FROM photos, snowflake_decode(id) d LIMIT 3;
SELECT count(DISTINCT id) AS "distinct IDs" FROM photos;
ANALYZE photos;
EXPLAIN (COSTS OFF) SELECT * FROM photos WHERE snowflake_between(id, '2025-06-01', '2025-06-02');
SELECT * FROM snowflake_check();
