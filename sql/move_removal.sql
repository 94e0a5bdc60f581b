\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude
CREATE SCHEMA leaving;
SET search_path = leaving, public;
SET client_min_messages = error;

-- Shard 1 leaves, and shard 2 stays. The tables refer to each other, and one to itself.
CREATE TABLE users (id bigint PRIMARY KEY, avatar bigint);
CREATE TABLE photos (id bigint PRIMARY KEY, user_id bigint REFERENCES users ON DELETE CASCADE,
                     original bigint REFERENCES photos, padding text) WITH (fillfactor = 10);
ALTER TABLE users ADD FOREIGN KEY (avatar) REFERENCES photos ON DELETE SET NULL;
CREATE TABLE likes (user_id bigint, photo bigint REFERENCES photos ON DELETE CASCADE) PARTITION BY LIST (user_id);
CREATE TABLE likes_all PARTITION OF likes DEFAULT;
INSERT INTO users VALUES (1024), (2048);
INSERT INTO photos SELECT g, 1024 * (1 + g % 2), nullif(greatest(g - 2, 0), 0), repeat('x', 500) FROM generate_series(1, 600) g;
UPDATE users SET avatar = 2 WHERE id = 1024;
INSERT INTO likes VALUES (1024, 2), (2048, 1), (2048, 2), (NULL, 1);
CREATE FUNCTION purge() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM likes; RETURN NULL; END';
CREATE TRIGGER purge AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION purge();

\set move '''1'', ''{users.id, photos.user_id, likes.user_id}'''
CREATE VIEW plan AS SELECT statement FROM snowflake_remove_sealed(:move, unverified => true);
SELECT pg_temp.refusal('TABLE plan');
SELECT count(*) FROM snowflake_seal(:move);
SELECT pg_temp.refusal('TABLE plan');
DELETE FROM likes WHERE (user_id, photo) = (2048, 2);
SELECT pg_temp.refusal(format('SELECT snowflake_remove_sealed(%L, %L)', :move));
CREATE TABLE statements AS TABLE plan;
SELECT replace(statement, '{leaving.likes.user_id,leaving.photos.user_id,leaving.users.id}', '...') FROM statements;

-- A statement that is run later looks again.
CREATE FUNCTION after(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE change;
    result := pg_temp.refusal((SELECT string_agg(statement, ';') FROM statements));
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
    RETURN result;
END $$;
SELECT after('CREATE PUBLICATION leaving FOR TABLE users');
SELECT after('CREATE PUBLICATION leaving FOR TABLE likes WITH (publish_via_partition_root)');
SELECT after('CREATE PUBLICATION leaving FOR ALL TABLES');
SELECT after($$CREATE PUBLICATION leaving FOR ALL TABLES WITH (publish = 'insert, update')$$);
SELECT after('INSERT INTO likes VALUES (NULL, 2)');
SELECT after('CREATE TABLE prints (photo bigint REFERENCES photos ON DELETE CASCADE); INSERT INTO prints VALUES (600)');
SELECT after($$SELECT snowflake_unseal('1', '{users.id}')$$);
SELECT after('ALTER TABLE likes_all DISABLE TRIGGER USER');
SELECT after('ALTER TABLE users ENABLE ALWAYS TRIGGER purge');
SELECT after($$DELETE FROM statements WHERE statement LIKE '%''leaving.users'', 0%'$$);
BEGIN;
CREATE TABLE likes_late AS SELECT 1025::bigint AS user_id, NULL::bigint AS photo;
ALTER TABLE likes ATTACH PARTITION likes_late FOR VALUES IN (1025);
SELECT pg_temp.refusal('TABLE plan');
ROLLBACK;

-- No trigger fires, and the seal stays.
TABLE plan \gexec
SELECT (SELECT array_agg(id) FROM users) AS users, (SELECT array_agg(DISTINCT user_id) FROM photos) AS owners,
       (SELECT count(*) FROM photos) AS photos, (SELECT array_agg(user_id) FROM likes) AS likes;
SELECT pg_temp.refusal('INSERT INTO users VALUES (1024)');
TRUNCATE users, photos, likes;

DROP SCHEMA leaving CASCADE;
