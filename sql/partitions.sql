\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- What does not depend on the clock. test/t/ids/partitions.pl has the rest.
CREATE TABLE events (id bigint, n integer) PARTITION BY RANGE (id);
CREATE TABLE plain (id bigint);
CREATE TABLE hashed (id bigint) PARTITION BY HASH (id);
CREATE TABLE narrow (id integer) PARTITION BY RANGE (id);
CREATE TABLE paired (id bigint, n integer) PARTITION BY RANGE (id, n);
CREATE TABLE computed (id bigint) PARTITION BY RANGE ((id + 1));
SELECT pg_temp.refusal(format('SELECT snowflake_maintain_partitions(%s)', arguments))
FROM unnest(ARRAY[$$'plain', '1 day'$$, $$'hashed', '1 day'$$, $$'narrow', '1 day'$$,
                  $$'paired', '1 day'$$, $$'computed', '1 day'$$, $$NULL, '1 day'$$,
                  $$'events', '1 day', dry_run => NULL$$, $$'events', NULL$$, $$'events', '0'$$,
                  $$'events', '30 min'$$, $$'events', '5 hours'$$, $$'events', '30 days'$$,
                  $$'events', '5 months'$$, $$'events', '1 month 1 day'$$, $$'events', '2 years'$$,
                  $$'events', '-1 day'$$, $$'events', '1 day', -1$$, $$'events', '1 day', 1001$$,
                  $$'events', '1 day', NULL$$, $$'events', '1 day', keep => '-1 day'$$]) arguments;
SELECT count(*) FROM snowflake_maintain_partitions('events', '1 hour', 1000, dry_run => true);

CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT pg_temp.refusal($$SELECT snowflake_maintain_partitions('events', '1 day')$$);
RESET ROLE;
SELECT count(*) AS partitions FROM pg_inherits WHERE inhparent = 'events'::regclass;

DROP TABLE events, plain, hashed, narrow, paired, computed;
DROP ROLE regress_stranger;
