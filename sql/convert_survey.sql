\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude
SET client_min_messages = error;
CREATE SCHEMA blog;
SET search_path = blog, public;

-- What may break afterwards is named, and what cannot is not
CREATE TABLE posts (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, likes integer);
CREATE TABLE categories (id serial PRIMARY KEY);
CREATE TABLE others (id integer PRIMARY KEY);
CREATE TABLE comments (post_id integer, "parentPostId" smallint, category integer, post_ids integer[],
    wide_post_id bigint, other_post_id integer REFERENCES others, position integer, compost_id integer);
CREATE TABLE derived (post bigint REFERENCES posts, copy integer GENERATED ALWAYS AS (post) STORED);
CREATE FUNCTION by_name(p_post_id integer) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION by_use(integer) RETURNS bigint LANGUAGE sql AS 'SELECT likes FROM posts WHERE id = $1';
CREATE FUNCTION by_alias(integer) RETURNS void LANGUAGE plpgsql
    AS 'DECLARE wanted ALIAS FOR $1; BEGIN DELETE FROM posts WHERE id = wanted; END';
CREATE FUNCTION by_caller(what text, n integer) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION caller() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM by_caller('x', NEW.id); END$$;
CREATE TRIGGER caller AFTER DELETE ON posts FOR EACH ROW EXECUTE FUNCTION caller();
CREATE FUNCTION by_variable() RETURNS void LANGUAGE plpgsql
    AS 'DECLARE made integer; BEGIN INSERT INTO posts DEFAULT VALUES RETURNING id INTO made; END';
CREATE FUNCTION innocent(n integer) RETURNS bigint LANGUAGE sql AS 'SELECT id FROM posts WHERE likes = n';
CREATE FUNCTION by_currval() RETURNS bigint LANGUAGE sql AS $$SELECT currval('categories_id_seq')$$;
CREATE FUNCTION by_lastval() RETURNS bigint LANGUAGE sql AS 'SELECT lastval()';
CREATE PUBLICATION feed FOR TABLE posts;
INSERT INTO posts DEFAULT VALUES;
SET snowflake.shard_id = '';
SELECT * FROM snowflake_survey();
SET snowflake.shard_id = 5;
SELECT object FROM snowflake_survey('{categories.id}', also => '{comments.category}');
SET client_min_messages = warning;
SELECT count(*) FROM snowflake_convert('categories', 'id');
SET client_min_messages = error;
DROP PUBLICATION feed;
DROP SCHEMA blog CASCADE;

-- Columns that are named like some key share a row; keys that only a trigger gives away
CREATE SCHEMA chat;
SET search_path = chat, public;
CREATE TABLE users (id serial PRIMARY KEY);
CREATE TABLE chat_message (id serial PRIMARY KEY, editor_id integer REFERENCES users);
CREATE TABLE chat_pin (message_id integer, editor_id integer, thing_id integer, thing_type text, room_id integer);
CREATE DOMAIN reference AS integer;
CREATE TABLE mail (sender_id integer, "approverId" smallint, reader_ids integer[], sent_by reference, owner_id2 integer,
    wide_id bigint, size integer, standby integer);
CREATE TABLE historicaluser (id integer, history_id serial);
CREATE TABLE kinds (id integer PRIMARY KEY, parent_id integer REFERENCES kinds);
CREATE FUNCTION numbers() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN NEW.id := nextval('elsewhere'); RETURN NEW; END$$;
CREATE FUNCTION numbers_nulls() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN IF NEW.id IS NULL THEN NEW.id := 1; END IF; RETURN NEW; END$$;
CREATE FUNCTION compares() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN IF NEW.id = 1 THEN PERFORM pg_advisory_xact_lock(NEW.id); END IF; RETURN NEW; END$$;
CREATE FUNCTION locks() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN PERFORM pg_advisory_xact_lock(7, NEW.id); RETURN NEW; END$$;
CREATE FUNCTION locks_by_hash() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN PERFORM pg_try_advisory_lock(hashtext('users'), NEW.id::int); RETURN NEW; END$$;
SELECT format('CREATE TRIGGER %I BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION %1$I()', f)
FROM unnest('{numbers,numbers_nulls,compares,locks,locks_by_hash}'::text[]) f \gexec
SELECT object, problem FROM snowflake_survey();
DROP SCHEMA chat CASCADE;

-- Every obstacle is listed at once
CREATE SCHEMA hard;
SET search_path = hard, public;
CREATE TABLE t (id serial PRIMARY KEY CHECK (id < 1000000), v integer);
CREATE FUNCTION takes_row(x t) RETURNS integer RETURN x.v;
CREATE FUNCTION reads_key() RETURNS integer RETURN (SELECT max(id) FROM t);
CREATE FUNCTION narrow(integer) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT true';
CREATE POLICY picky ON t USING (narrow(id));
CREATE INDEX picky ON t (narrow(id));
CREATE INDEX bloomy ON t USING brin (id int4_bloom_ops);
CREATE VIEW first AS SELECT id FROM t;
CREATE VIEW second AS SELECT narrow(id) FROM first;
CREATE VIEW member AS SELECT id FROM t;
ALTER EXTENSION plpgsql ADD VIEW member;
CREATE VIEW hen AS SELECT id FROM t;
CREATE VIEW egg AS TABLE hen;
CREATE OR REPLACE VIEW hen AS SELECT id FROM t UNION TABLE egg;
CREATE TABLE archive (old t);
CREATE TYPE shape AS (t_id integer);
CREATE TABLE typed OF shape (FOREIGN KEY (t_id) REFERENCES t);
CREATE TABLE mother (t_id integer REFERENCES t);
CREATE TABLE father (t_id integer);
CREATE TABLE child () INHERITS (mother, father);
CREATE TABLE orphans (t_id integer REFERENCES t);
ALTER TABLE orphans DISABLE TRIGGER ALL;
INSERT INTO orphans VALUES (7);
CREATE TABLE lists (ids integer[]);
CREATE TABLE ranged (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (0) TO (1000000);
CREATE TABLE managed (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE managed_1 PARTITION OF managed FOR VALUES FROM (0) TO (1000000);
CREATE TABLE managed_default PARTITION OF managed DEFAULT;
SELECT object, problem FROM snowflake_survey(also => '{lists.ids}') WHERE severity = 'obstacle';
ALTER EXTENSION plpgsql DROP VIEW member;

-- The way forward for partitions
CREATE TABLE ranged_2 PARTITION OF ranged FOR VALUES FROM (snowflake_first_id(now())) TO (MAXVALUE);
SELECT count(*) FROM snowflake_convert('ranged', 'id');
INSERT INTO ranged DEFAULT VALUES RETURNING tableoid::regclass;

-- A dry run refuses what a real run does, and the error lists the other obstacles
CREATE TABLE u (id serial PRIMARY KEY, v integer);
CREATE FUNCTION f(x u) RETURNS integer RETURN x.v;
CREATE VIEW letters AS SELECT chr(id) FROM u;
\set SHOW_CONTEXT never
SELECT * FROM snowflake_convert('u', 'id', dry_run => true);
SELECT * FROM snowflake_convert('u', 'id');

-- Security labels, as a provider would store them
CREATE TABLE secret (id serial PRIMARY KEY);
CREATE VIEW secret_view AS TABLE secret;
BEGIN;
INSERT INTO pg_seclabel VALUES ('secret_view'::regclass, 'pg_class'::regclass, 0, 'test', 'top');
SELECT object, problem FROM snowflake_survey('{secret.id}') WHERE severity = 'obstacle';
ROLLBACK;

-- Rights
CREATE ROLE regress_surveyor;
CREATE TABLE theirs (id bigint PRIMARY KEY);
CREATE TABLE mine (id serial PRIMARY KEY REFERENCES theirs);
CREATE VIEW my_view AS TABLE mine;
CREATE TABLE hidden (id bigserial PRIMARY KEY);
ALTER TABLE hidden ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO regress_surveyor;
CREATE TABLE forced (id serial PRIMARY KEY, parent integer REFERENCES forced);
ALTER TABLE forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO regress_surveyor;
ALTER TABLE mine OWNER TO regress_surveyor;
ALTER VIEW my_view OWNER TO regress_surveyor;
GRANT USAGE ON SCHEMA hard TO regress_surveyor;
SET ROLE regress_surveyor;
SELECT object, problem FROM snowflake_survey('{mine.id, hidden.id, forced.id}') WHERE severity = 'obstacle';
SELECT snowflake_internal.convert_evaluate('theirs', 'SELECT current_user', '');
SELECT snowflake_internal.convert_renew_functions('theirs');
RESET ROLE;
ALTER ROLE regress_surveyor BYPASSRLS;
SET ROLE regress_surveyor;
SELECT count(*) FROM snowflake_convert_all('{hidden.id, forced.id}');
RESET ROLE;

-- A table's expressions run with its owner's rights, whoever surveys it
CREATE FUNCTION is_owner(bigint) RETURNS boolean LANGUAGE sql AS $$SELECT current_user = 'regress_surveyor'$$;
CREATE TABLE checked (id bigserial CHECK (is_owner(id)));
ALTER TABLE checked OWNER TO regress_surveyor;
SELECT count(*) FROM snowflake_survey('{checked.id}') WHERE severity = 'obstacle';
ALTER TABLE checked OWNER TO CURRENT_USER;
SELECT object, problem FROM snowflake_survey('{checked.id}') WHERE severity = 'obstacle';

-- Bad input
CREATE TABLE plain (id serial PRIMARY KEY);
SELECT pg_temp.refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$snowflake_survey('{id}')$$, $$snowflake_survey('{"a b.c"}')$$, $$snowflake_survey('{NULL}')$$,
    $$snowflake_survey('{nothing.id}')$$, $$snowflake_survey('{plain.nothing}')$$,
    $$snowflake_survey('{plain.id}', online => NULL)$$, $$snowflake_convert_all('{plain.id}', dry_run => NULL)$$,
    $$snowflake_convert_all('{plain.id}', shard => -1)$$, $$snowflake_survey(ARRAY[repeat('x', 10000000)])$$,
    $$snowflake_convert_all(array_fill('plain.id'::text, '{100001}'))$$]) call;
SELECT count(*) FROM snowflake_convert_all(ARRAY[' Plain . ID ', 'hard."plain".id'], dry_run => true);
SET snowflake.shard_id = 9000;
SELECT pg_temp.refusal($$SELECT snowflake_convert('plain', 'id')$$);

DROP SCHEMA hard CASCADE;
DROP ROLE regress_surveyor;
