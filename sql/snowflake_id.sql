\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SET snowflake.shard_id = 5;
CREATE TABLE forms (a bigint DEFAULT snowflake_id(), b bigint DEFAULT snowflake_id(7),
                    c bigint DEFAULT snowflake_id(layout => 'default'),
                    d bigint DEFAULT snowflake_id(7, layout => 'default'),
                    e bigint DEFAULT snowflake_nextval(), n integer);
INSERT INTO forms (n) SELECT generate_series(1, 2000);
SELECT count(DISTINCT id) FROM forms, unnest(ARRAY[a, b, c, d, e]) id;
SELECT DISTINCT snowflake_shard(a), snowflake_shard(b), snowflake_shard(c), snowflake_shard(d) FROM forms;
SELECT snowflake_id(NULL, 'default') IS NULL AS null_out;

-- Another layout is refused, also in a tick that has IDs already
SELECT pg_temp.refusal(format('SELECT snowflake_id(), snowflake_id(), snowflake_id(%s)', arguments))
FROM unnest(ARRAY[$$layout => 'javascript'$$, $$1, 'instagram'$$, $$8192, 'default'$$]) arguments;
ALTER TABLE forms ALTER c SET DEFAULT snowflake_id(layout => 'longlife');
SELECT pg_temp.refusal($$COPY forms (n) FROM PROGRAM 'seq 3'$$);
DROP TABLE forms;

-- The refusal leaves a new database free to take the layout
\set home :DBNAME
CREATE DATABASE regress_snowflake_id;
\c regress_snowflake_id
:install
\set SHOW_CONTEXT never
SELECT snowflake_id(1, 'javascript');
SELECT snowflake_set_layout('javascript');
SELECT snowflake_id(1, 'javascript') < 2 ^ 53 AS is_small;
\c :home
DROP DATABASE regress_snowflake_id;
