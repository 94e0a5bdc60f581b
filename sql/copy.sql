\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SET snowflake.shard_id = 5;

-- A batch is written after all its defaults are computed, so its rows see an empty table.
CREATE FUNCTION bytes_so_far() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT sum(pg_relation_size(oid)) FROM pg_class WHERE relname LIKE 'loaded%');
END
$$;
CREATE FUNCTION load(key text, is_partitioned boolean DEFAULT false, OUT batched boolean,
                     OUT ids bigint, OUT in_order boolean, OUT shards integer[])
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TEMP TABLE loaded (id %s, n integer, bytes bigint DEFAULT bytes_so_far()) %s',
                   key, CASE WHEN is_partitioned THEN 'PARTITION BY HASH (id)' END);
    IF is_partitioned THEN
        CREATE TEMP TABLE loaded_0 PARTITION OF loaded FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TEMP TABLE loaded_1 PARTITION OF loaded FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    END IF;
    COPY loaded (n) FROM PROGRAM 'seq 3000';
    SELECT max(bytes) FILTER (WHERE n <= 100) = 0, count(DISTINCT id),
           array_agg(id ORDER BY n) = array_agg(id ORDER BY id), array_agg(DISTINCT snowflake_shard(id))
    INTO batched, ids, in_order, shards FROM loaded;
    DROP TABLE loaded;
END
$$;
CREATE DOMAIN flake AS bigint DEFAULT snowflake_nextval();
CREATE FUNCTION wrapped() RETURNS bigint RETURN snowflake_nextval(9);
CREATE FUNCTION volatile_shard() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN 8; END';

SELECT key, l.*
FROM unnest(ARRAY['bigint DEFAULT snowflake_nextval()', 'bigint DEFAULT snowflake_nextval(7)',
                  'bigint DEFAULT snowflake_nextval(current_setting(''snowflake.shard_id'')::int + 1)',
                  'bigint DEFAULT snowflake_nextval(current_setting(''no.such'', true)::int)',
                  'bigint DEFAULT snowflake_id()', 'bigint DEFAULT snowflake_id(7)',
                  'bigint DEFAULT snowflake_id(layout => ''default'')',
                  'bigint DEFAULT snowflake_id(layout => ''default'', shard => 7)',
                  'flake', 'bigint DEFAULT wrapped()',
                  'bigint DEFAULT snowflake_nextval(volatile_shard())']) key, load(key) l;
SELECT * FROM load('bigint DEFAULT snowflake_nextval()', is_partitioned => true);
SELECT pg_temp.refusal($$SELECT load('bigint DEFAULT snowflake_nextval(8192)')$$);

CREATE TABLE notes (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n integer);
COPY notes (n) FROM stdin;
1
2
3
\.
SELECT snowflake_lastval() = id AS is_last FROM notes WHERE n = 3;

-- Everywhere else the generator is volatile
ALTER TABLE notes ADD direct bigint DEFAULT snowflake_nextval();
ALTER TABLE notes ADD sharded bigint DEFAULT snowflake_nextval(7);
ALTER TABLE notes ADD of_domain flake;
ALTER TABLE notes ADD inlined bigint DEFAULT wrapped() + 0;
ALTER TABLE notes ALTER n TYPE bigint USING snowflake_nextval();
SELECT count(DISTINCT direct) AS direct, count(DISTINCT sharded) AS sharded,
       count(DISTINCT of_domain) AS of_domain, count(DISTINCT inlined) AS inlined,
       count(DISTINCT n) AS n
FROM notes;
SELECT statement, left(pg_temp.refusal(statement), 5) AS sqlstate
FROM unnest(ARRAY['CREATE INDEX ON notes ((n + snowflake_nextval()))',
                  'CREATE INDEX ON notes (n) WHERE n < snowflake_nextval()',
                  'ALTER TABLE notes ADD g bigint GENERATED ALWAYS AS (snowflake_nextval()) STORED',
                  'CREATE TABLE keyed (n bigint) PARTITION BY RANGE ((n + snowflake_nextval()))'])
     statement;
SET plan_cache_mode = force_generic_plan;
PREPARE add(bigint) AS INSERT INTO notes (n) VALUES ($1), (0);
EXECUTE add(snowflake_nextval());
EXECUTE add(snowflake_nextval());
RESET plan_cache_mode;
SELECT count(*), count(DISTINCT id) AS ids, count(DISTINCT n) AS n FROM notes;
EXPLAIN (COSTS OFF) SELECT * FROM notes WHERE id = snowflake_nextval();

-- Planning makes no ID
SELECT snowflake_nextval() AS last \gset
EXPLAIN (COSTS OFF) SELECT * FROM generate_series(1, wrapped()) n WHERE n > wrapped() LIMIT wrapped();
SELECT snowflake_lastval() = :last AS unchanged;

-- The twin is no way around the right to call the generator
CREATE ROLE regress_loader;
CREATE TABLE loaded (id bigint DEFAULT snowflake_nextval(), n integer, bytes bigint DEFAULT bytes_so_far());
GRANT ALL ON loaded TO regress_loader;
CREATE DOMAIN past AS bigint CHECK (VALUE < snowflake_nextval());
SELECT 1::past;
REVOKE EXECUTE ON FUNCTION snowflake_nextval() FROM PUBLIC;
SET ROLE regress_loader;
\copy loaded (n) FROM '/dev/null'
SELECT 2::past;
SELECT pg_temp.refusal($$SELECT snowflake_stable_twin(NULL, 'snowflake_nextval()'::regprocedure)$$)
       ~ '^(0A000|42883)' AS is_refused;
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_nextval() TO PUBLIC;

-- A role that may call only the generator loads row by row
REVOKE EXECUTE ON FUNCTION snowflake_stable_twin FROM PUBLIC;
SET ROLE regress_loader;
COPY loaded (n) FROM stdin;
1
2
\.
RESET ROLE;
SELECT count(id), max(bytes) = 0 AS batched FROM loaded;
GRANT EXECUTE ON FUNCTION snowflake_stable_twin TO PUBLIC;

DROP TABLE notes, loaded;
DROP DOMAIN flake, past;
DROP FUNCTION bytes_so_far, load, wrapped, volatile_shard;
DROP ROLE regress_loader;
