\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SET snowflake.shard_id = 5;
CREATE TABLE forms (a bigint DEFAULT snowflake_id(), b bigint DEFAULT snowflake_id(7),
                    c bigint DEFAULT snowflake_id(layout => 'default'),
                    d bigint DEFAULT snowflake_id(7, layout => 'default'),
                    e bigint DEFAULT snowflake_nextval(), n integer);

-- What schema tools read
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'forms'::regclass ORDER BY adnum;

-- The checks know every form
ALTER TABLE forms ALTER c SET DEFAULT snowflake_id(layout => 'longlife');
CREATE TABLE narrow (a integer DEFAULT snowflake_id(), b integer DEFAULT snowflake_id(7),
                     c integer DEFAULT snowflake_id(layout => 'default'),
                     d integer DEFAULT snowflake_id(7, 'default'));
SELECT * FROM snowflake_check() WHERE name = 'columns';
DROP TABLE forms, narrow;
