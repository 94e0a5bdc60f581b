\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- Every shard lands in partition shard % modulus, whatever the modulus
CREATE TABLE routed (id bigint PRIMARY KEY) PARTITION BY HASH (id snowflake_shard_ops);
SELECT format('CREATE TABLE routed_%s PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER %1$s)', r)
FROM generate_series(0, 2) r \gexec
INSERT INTO routed SELECT snowflake_nextval(s) FROM generate_series(0, 8191) s;
SELECT count(*), bool_and(tableoid::regclass::text = 'routed_' || snowflake_shard(id) % 3) AS placed,
       bool_and(satisfies_hash_partition('routed'::regclass, 8192, snowflake_shard(id), id)) AS of_8192,
       bool_and(satisfies_hash_partition('routed'::regclass, 1000, snowflake_shard(id) % 1000, id))
           AS of_1000
FROM routed;

-- A look-up touches one partition
SELECT pg_temp.scans('SELECT * FROM routed WHERE id = ' || snowflake_compose(now(), 1342, 0));
SELECT value, pg_temp.scans('SELECT * FROM routed WHERE ' || value)
FROM unnest(ARRAY['id = 5', 'id = 1024', '2048::smallint = id', 'id = 2147483647', 'id = -1',
                  'id = -1::bigint', 'id = (-1)::smallint', 'id IN (5, 4096)']) value;
SET plan_cache_mode = force_generic_plan;
PREPARE look_up(bigint) AS SELECT * FROM routed WHERE id = $1;
SELECT pg_temp.scans(format('EXECUTE look_up(%s)', snowflake_compose(now(), 8189, 0)));
PREPARE narrow(integer) AS SELECT * FROM routed WHERE id = $1;
INSERT INTO routed VALUES (1025);
EXECUTE narrow(1025);
SELECT pg_temp.scans('EXECUTE narrow(1025)');

SELECT status FROM snowflake_check() WHERE name = 'routing';
DROP TABLE routed;
