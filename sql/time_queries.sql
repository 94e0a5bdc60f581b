\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- The scans that ran, and the rows that came out. Those must be the same without the rewrite.
CREATE FUNCTION pg_temp.try(query text, OUT scans text, OUT rows bigint) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    BEGIN
        EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
        RAISE SQLSTATE 'UNDO1';
    EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    END;
    SELECT string_agg(DISTINCT (node->>'Relation Name')
                      || CASE WHEN node ?| '{Index Cond,Recheck Cond}' THEN ' by index' ELSE '' END, ', ')
    INTO scans
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))', silent => true) node
    WHERE node->>'Node Type' LIKE '%Scan' AND (node->'Actual Loops')::numeric > 0;
    rows := (plan->0->'Plan'->'Actual Rows')::numeric;
    BEGIN
        SET LOCAL snowflake.rewrite_time_queries = off;
        EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
        RAISE SQLSTATE 'UNDO1';
    EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
    END;
    ASSERT rows = (plan->0->'Plan'->'Actual Rows')::numeric, query;
END
$$;

-- A row every five minutes of January and February 2025
CREATE TABLE events (id bigint PRIMARY KEY, n integer);
INSERT INTO events SELECT snowflake_compose(t, 1, 0), n
FROM generate_series(timestamptz '2025-01-01', '2025-02-28 23:59', '5 min') WITH ORDINALITY g(t, n);
CREATE TABLE parted (LIKE events INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE january PARTITION OF parted FOR VALUES FROM (0) TO (snowflake_first_id('2025-02-01'));
CREATE TABLE february PARTITION OF parted
    FOR VALUES FROM (snowflake_first_id('2025-02-01')) TO (MAXVALUE);
INSERT INTO parted TABLE events;
CREATE TABLE with_default (LIKE events INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE first_ids PARTITION OF with_default FOR VALUES FROM (0) TO (1);
CREATE TABLE other_ids PARTITION OF with_default DEFAULT;
INSERT INTO with_default TABLE events;
CREATE TABLE days (day timestamptz PRIMARY KEY);
INSERT INTO days VALUES ('2025-02-28');
ANALYZE events, parted, with_default, days;

EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowflake_timestamp(id) > now() - interval '1 day';

-- Every operator, either way round, against every kind of bound
SELECT condition, t.*
FROM unnest(ARRAY[
        $$@ < '2025-01-01 01:00'$$, $$@ <= '2025-01-01 01:00'$$, $$@ = '2025-01-01 01:00'$$,
        $$@ >= '2025-02-28 23:00'$$, $$@ > '2025-02-28 23:00'$$,
        $$'2025-01-01 01:00' > @$$, $$'2025-01-01 01:00' >= @$$, $$'2025-01-01 01:00' = @$$,
        $$'2025-02-28 23:00' <= @$$, $$'2025-02-28 23:00' < @$$,
        $$@ BETWEEN '2025-02-02 01:00' AND '2025-02-02 02:00'$$,
        $$@ BETWEEN SYMMETRIC '2025-02-02 02:00' AND '2025-02-02 01:00'$$,
        $$@ < '2025-01-01 01:00' OR @ > '2025-02-28 23:00'$$, $$NOT @ < '2025-02-28 23:00'$$,
        $$@ >= timestamp '2025-02-28 23:00'$$, $$@ = date '2025-02-02'$$,
        $$@ > date '5874897-12-31'$$, $$@ > now() - interval '1 day'$$, $$@ >= current_date$$,
        $$@ > (SELECT timestamptz '2025-02-28 23:00')$$, $$@ = (SELECT date '2025-01-09')$$,
        $$snowflake_timestamp(id, 'default') < '2025-01-01 01:00'$$,
        $$snowflake_timestamp(id, 'longlife') < '2025-01-01 01:00'$$,
        $$(snowflake_decode(id)).created_at < '2025-01-01 01:00'$$,
        $$snowflake_between(id, (SELECT date '2025-02-02'), (SELECT date '2025-02-03'))$$,
        $$snowflake_between(id, (SELECT date '2025-02-02'), '2025-02-03', 'default')$$]) condition,
     pg_temp.try('SELECT * FROM parted WHERE ' || replace(condition, '@', 'snowflake_timestamp(id)')) t;

-- In every kind of statement
CREATE DOMAIN flake AS bigint;
CREATE TABLE of_domain (id flake PRIMARY KEY);
INSERT INTO of_domain SELECT id FROM events;
ANALYZE of_domain;
CREATE VIEW timed AS SELECT id, snowflake_timestamp(id) AS created_at FROM events;
CREATE VIEW decoded AS SELECT id, d.* FROM events, snowflake_decode(id) d;
CREATE VIEW both_ids AS SELECT id FROM events UNION ALL SELECT id FROM parted;
CREATE VIEW both_timed AS TABLE timed UNION ALL SELECT id, snowflake_timestamp(id) FROM parted;
CREATE FUNCTION costly() RETURNS timestamptz LANGUAGE plpgsql STABLE
    AS $$BEGIN RETURN '2025-02-28 23:00'; END$$;
SELECT query, t.*
FROM unnest(ARRAY[
        'UPDATE parted SET n = 0 WHERE snowflake_timestamp(id) > @ RETURNING 1',
        'DELETE FROM parted WHERE snowflake_timestamp(id) > @ RETURNING 1',
        'SELECT min(id) FROM events WHERE snowflake_timestamp(id) > @',
        'SELECT * FROM of_domain WHERE snowflake_timestamp(id) > @',
        'SELECT * FROM parted, snowflake_decode(id) WHERE created_at > @',
        'SELECT * FROM parted LEFT JOIN snowflake_decode(id, ''default'') ON true WHERE created_at > @',
        'SELECT * FROM timed WHERE created_at > @',
        'SELECT * FROM decoded WHERE created_at > @',
        'SELECT * FROM both_ids WHERE snowflake_timestamp(id) > @',
        'SELECT * FROM both_timed WHERE created_at > @',
        'SELECT * FROM (SELECT DISTINCT * FROM timed) t WHERE created_at > @',
        'SELECT * FROM days LEFT JOIN timed ON created_at > @',
        'SELECT * FROM days WHERE NOT EXISTS (SELECT FROM timed WHERE created_at > day + ''1 day'')',
        'SELECT * FROM days JOIN timed ON created_at BETWEEN day AND day + ''1 hour''',
        'SELECT * FROM parted WHERE snowflake_between(id, costly(), ''infinity'')']) query,
     pg_temp.try(replace(query, '@', $$'2025-02-28 23:00'$$)) t;

-- What cannot be a bound stays as it is
SELECT query, t.*
FROM unnest(ARRAY[
        'SELECT * FROM timed WHERE created_at > clock_timestamp()',
        'SELECT * FROM events WHERE snowflake_between(id, clock_timestamp(), ''infinity'')',
        'SELECT * FROM events WHERE snowflake_timestamp(id) < date ''2025-01-01'' + n / 10000',
        'SELECT * FROM timed WHERE created_at <> @',
        'SELECT * FROM with_default WHERE id IS NOT NULL AND snowflake_timestamp(id) NOT BETWEEN ''-infinity'' AND @',
        'SELECT * FROM (SELECT id FROM with_default WHERE id IS NOT NULL UNION ALL SELECT id FROM january WHERE false) t
         WHERE snowflake_timestamp(id) NOT BETWEEN ''-infinity'' AND @',
        'SELECT * FROM timed WHERE (created_at > @) IS NOT FALSE',
        'SELECT * FROM events LEFT JOIN snowflake_decode(id) ON n % 2 = 0 WHERE created_at > @ OR n = 1',
        'SELECT * FROM (TABLE timed UNION ALL SELECT id, now() FROM january) t WHERE created_at > @',
        'SELECT * FROM (TABLE timed UNION ALL SELECT id, snowflake_timestamp(id, ''longlife'') FROM january) t WHERE created_at > @'
     ]) query,
     pg_temp.try(replace(query, '@', $$'2025-02-28 23:00'$$)) t;
CREATE TEMP SEQUENCE calls MINVALUE 0;
SELECT count(*) AS once_a_row FROM timed
WHERE created_at = timestamptz '2025-01-01' + nextval('calls') * interval '5 min';
SET snowflake.rewrite_time_queries = off;
SELECT * FROM pg_temp.try($$SELECT * FROM timed WHERE created_at > '2025-02-28 23:00'$$);
RESET snowflake.rewrite_time_queries;

-- Estimates are within a tenth
CREATE FUNCTION pg_temp.estimate(query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan->0->'Plan'->'Plan Rows';
END
$$;
SELECT condition, rows, abs(pg_temp.estimate(query) / rows - 1) < 0.1 AS is_close
FROM unnest(ARRAY[$$> '2025-02-27'$$, $$< date '2025-02-20'$$,
                  $$BETWEEN '2025-01-10' AND timestamp '2025-01-12'$$]) condition,
     concat('SELECT * FROM timed WHERE created_at ', condition) query, pg_temp.try(query);

-- A generic plan
SET plan_cache_mode = force_generic_plan;
PREPARE since(timestamp) AS SELECT * FROM parted WHERE snowflake_timestamp(id) >= $1;
SELECT * FROM pg_temp.try($$EXECUTE since('2025-02-28 23:00')$$);
SELECT * FROM pg_temp.try($$EXECUTE since(NULL)$$);
RESET plan_cache_mode;

-- An ID outside the layout has no time, and is never chosen
CREATE TABLE strays (id bigint PRIMARY KEY);
INSERT INTO strays VALUES (-1), (0), (9007199254740991), (9007199254740992);
SELECT * FROM strays WHERE snowflake_timestamp(id, 'javascript') < 'infinity';
SELECT * FROM strays WHERE snowflake_timestamp(id, 'javascript') > '-infinity';
SELECT * FROM strays
WHERE snowflake_timestamp(id, 'javascript') > '-infinity' AND snowflake_timestamp(id) < 'infinity';
SELECT * FROM strays LEFT JOIN days ON snowflake_timestamp(id, 'default') > '2025-01-01';
SELECT comparison, pg_temp.refusal(format(
           'SELECT count(*) FROM strays JOIN (VALUES (now()), (now() - interval ''9 years'')) v(t) ON snowflake_timestamp(id, ''default'') %s t',
           comparison))
FROM unnest('{<,=,>}'::text[]) comparison;

-- ROWS FROM pads the decoded row with NULLs
SELECT count(*) FROM strays, ROWS FROM (snowflake_decode(id), generate_series(1, 3)) d
WHERE id = 9007199254740991 AND d.created_at > '-infinity';

-- A user's own index or partition key still serves
CREATE INDEX own ON events (snowflake_timestamp(id, 'default'));
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE snowflake_timestamp(id, 'default') = '2025-02-02';
CREATE TABLE by_time (id bigint) PARTITION BY RANGE (snowflake_timestamp(id, 'default'));
CREATE TABLE early PARTITION OF by_time FOR VALUES FROM (MINVALUE) TO ('2025-02-01');
CREATE TABLE late PARTITION OF by_time DEFAULT;
CREATE TABLE copies (id bigint, copy bigint) PARTITION BY RANGE (id);
CREATE TABLE all_copies PARTITION OF copies DEFAULT;
INSERT INTO copies SELECT id, id FROM events;
CREATE INDEX ON all_copies (snowflake_timestamp(copy, 'default'));
ANALYZE copies;
SELECT query, t.*
FROM unnest(ARRAY[
        'SELECT * FROM by_time WHERE snowflake_timestamp(id, @',
        'SELECT * FROM copies WHERE snowflake_timestamp(copy, @',
        'SELECT * FROM (SELECT copy FROM copies UNION ALL TABLE by_time) t WHERE snowflake_timestamp(copy, @',
        'SELECT * FROM parted WHERE snowflake_timestamp(id, @']) query,
     pg_temp.try(replace(query, '@', $$'default') = '2025-02-02'$$)) t;
DROP INDEX own;

-- CLUSTER and CREATE INDEX plan without a query
CLUSTER events USING events_pkey;
REINDEX TABLE events;

-- Row security: the bounds use the index, and show nothing of hidden rows
CREATE ROLE regress_reader;
CREATE FUNCTION spy(n integer) RETURNS timestamptz LANGUAGE plpgsql STABLE COST 0.0001 AS $$
BEGIN
    ASSERT n % 2 = 0, 'a hidden row was seen';
    RETURN '2025-02-28 23:00';
END
$$;
INSERT INTO events VALUES (-1, 1);
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM events WHERE n % 2 = 0;
CREATE VIEW recent WITH (security_barrier) AS
    SELECT * FROM of_domain WHERE snowflake_timestamp(id) > '2025-02-28 23:00';
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
ALTER TABLE parted ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON events USING (n % 2 = 0);
CREATE POLICY lately ON parted USING (snowflake_timestamp(id) > '2025-02-28 23:00');
GRANT ALL ON events, parted, barrier, recent, of_domain TO regress_reader;
SET ROLE regress_reader;
SELECT query, t.*
FROM unnest(ARRAY[
        'SELECT * FROM events WHERE snowflake_timestamp(id) > @',
        'SELECT * FROM events WHERE snowflake_timestamp(id) > spy(n)',
        'SELECT * FROM events WHERE snowflake_timestamp(id) > @ OR spy(n) IS NULL',
        'SELECT * FROM (TABLE events UNION ALL TABLE events) t WHERE snowflake_timestamp(id) > @ OR spy(n) IS NULL',
        'SELECT * FROM parted',
        'SELECT * FROM recent',
        'SELECT * FROM barrier WHERE snowflake_timestamp(id) > spy(n)',
        'SELECT * FROM barrier WHERE snowflake_timestamp(id) > @',
        'SELECT * FROM barrier WHERE snowflake_between(id, @, ''infinity'')',
        'DELETE FROM barrier WHERE snowflake_timestamp(id) > @ RETURNING 1']) query,
     pg_temp.try(replace(query, '@', $$'2025-02-28 23:00'$$)) t;
RESET ROLE;

-- The rewrite neither gives a right to a function nor needs one
PREPARE counted AS SELECT count(*) FROM of_domain WHERE snowflake_timestamp(id) > '2025-02-28 23:00';
REVOKE EXECUTE ON FUNCTION snowflake_min_id(timestamptz, boolean) FROM PUBLIC;
EXECUTE counted;
SET ROLE regress_reader;
EXECUTE counted;
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_min_id(timestamptz, boolean) TO PUBLIC;
REVOKE EXECUTE ON FUNCTION snowflake_timestamp(bigint) FROM PUBLIC;
EXECUTE counted;
SET ROLE regress_reader;
EXECUTE counted;
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_timestamp(bigint) TO PUBLIC;

-- A function that is planted under one of our names is not called
BEGIN;
ALTER FUNCTION snowflake_min_id(timestamptz, boolean) RENAME TO moved;
CREATE FUNCTION snowflake_min_id(timestamptz, boolean) RETURNS bigint RETURN 0;
EXECUTE counted;
ROLLBACK;

SET client_min_messages = warning;
DROP TABLE events, parted, with_default, days, of_domain, strays, by_time, copies CASCADE;
DROP DOMAIN flake;
DROP FUNCTION costly, spy;
DROP ROLE regress_reader;
