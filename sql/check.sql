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
