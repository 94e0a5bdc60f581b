\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SET snowflake.shard_id = 5;
SELECT name, status FROM snowflake_check();
SET snowflake.shard_id = 9000;
SELECT * FROM snowflake_check() WHERE name IN ('shard_id', 'layout');

CREATE DOMAIN small_id AS integer DEFAULT snowflake_nextval();
CREATE TABLE wide (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), as_text text DEFAULT snowflake_nextval(),
                   exact numeric(19) DEFAULT snowflake_nextval(),
                   short varchar(11) DEFAULT snowflake_to_base62(snowflake_nextval()));
SELECT * FROM snowflake_check() WHERE name = 'columns';
CREATE TABLE narrow (a integer DEFAULT snowflake_nextval(), b numeric(20, 2) DEFAULT snowflake_nextval(1),
                     c float8 DEFAULT snowflake_nextval(), d small_id, e integer REFERENCES wide,
                     f varchar(18) DEFAULT snowflake_nextval(), unrelated integer);
SELECT * FROM snowflake_check() WHERE name = 'columns';
DROP TABLE narrow, wide;
DROP DOMAIN small_id;

-- Defaults that are sure to fail.
CREATE DOMAIN far_id AS bigint DEFAULT snowflake_id(10000);
CREATE TABLE named (fine bigint DEFAULT snowflake_id(7, 'default'), a bigint DEFAULT snowflake_nextval(9000),
                    b bigint DEFAULT snowflake_nextval('9000'), c bigint DEFAULT snowflake_id(-1),
                    d bigint DEFAULT snowflake_id(layout => 'default', shard => 9000),
                    e bigint DEFAULT snowflake_id(layout => 'twitter'),
                    computed bigint DEFAULT snowflake_id(9000 - 8999),
                    unreached bigint DEFAULT CASE WHEN current_user = '' THEN snowflake_id(9000) END);
SELECT status, unnest(string_to_array(detail, '; ')) FROM snowflake_check() WHERE name = 'columns';
DROP TABLE named;
DROP DOMAIN far_id;
SELECT pg_temp.refusal('SELECT snowflake_check_cluster()');
