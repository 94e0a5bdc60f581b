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
                    f text DEFAULT to_hex(snowflake_id(9000::smallint)), g numeric DEFAULT snowflake_id(9000),
                    computed bigint DEFAULT snowflake_id(9000 - 8999),
                    unreached bigint DEFAULT CASE WHEN current_user = '' THEN snowflake_id(9000) END);
SELECT status, unnest(string_to_array(detail, '; ')) FROM snowflake_check() WHERE name = 'columns';
DROP TABLE named;
DROP DOMAIN far_id;

-- Partitions that run out.
CREATE TABLE events (id bigint DEFAULT snowflake_id()) PARTITION BY RANGE (id);
CREATE TABLE not_ours (id bigint) PARTITION BY RANGE (id);
CREATE VIEW found AS
SELECT status, regexp_replace(detail, '\d{4}-.*\+00', 'TIME') AS detail FROM snowflake_check() WHERE name = 'partitions';
TABLE found;
BEGIN;
CREATE TABLE rest PARTITION OF events DEFAULT;
TABLE found;
ROLLBACK;
CREATE FUNCTION pg_temp.status_with(every interval, ahead integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM snowflake_maintain_partitions('events', every, ahead);
    result := status FROM found;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    RETURN result;
END
$$;
SELECT *, pg_temp.status_with(every, ahead)
FROM (VALUES (interval '1 hour', 4), ('1 hour', 1), ('1 day', 4), ('1 day', 1), ('1 month', 1)) v(every, ahead);
SELECT count(*) FROM snowflake_maintain_partitions('events', '1 day', 1);
TABLE found;
DROP VIEW found;
DROP TABLE events, not_ours;

-- Refused calls are counted.
SELECT FROM snowflake_stats_reset();
SELECT count(pg_temp.refusal('SELECT snowflake_' || call))
FROM unnest(ARRAY['id()', 'nextval(-1)', 'nextval_batch(1)', 'id(1, ''twitter'')']) call;
SELECT sqlstate, calls, last_at <= clock_timestamp() AS is_past FROM snowflake_refusals ORDER BY 1;

SELECT pg_temp.refusal('SELECT snowflake_check_cluster()');
