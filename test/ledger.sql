-- An application for the tables of move_tables.sql, in a database of its own. It notes what each
-- server answered. It has no map of the shards, and tries the servers in any order: only
-- the seals keep it from writing to the wrong one.
CREATE EXTENSION dblink;
CREATE TABLE servers (name text PRIMARY KEY, conninfo text);
CREATE TABLE accounts (number serial PRIMARY KEY, id bigint, shard integer);
CREATE UNLOGGED TABLE ledger (
    number serial, kind text, user_id bigint, shard integer, photo bigint, server text,
    outcome text, started_at timestamptz, ended_at timestamptz);
CREATE INDEX ON ledger (user_id);

-- The outcome is 'done', 'refused', 'unknown' if the connection broke, or else the error.
CREATE FUNCTION try(server servers, statement text, OUT outcome text, OUT id bigint)
    LANGUAGE plpgsql AS $$
BEGIN
    IF NOT server.name = ANY (coalesce(dblink_get_connections(), '{}')) THEN
        PERFORM dblink_connect(server.name, server.conninfo);
    END IF;
    SELECT answer INTO id FROM dblink(server.name, statement) result(answer bigint);
    outcome := CASE WHEN FOUND THEN 'done' ELSE 'refused' END;
EXCEPTION
    WHEN SQLSTATE '55S03' OR foreign_key_violation OR sqlclient_unable_to_establish_sqlconnection THEN
        outcome := 'refused';
    WHEN connection_exception OR operator_intervention THEN
        outcome := 'unknown';
        PERFORM dblink_disconnect(server.name);
    WHEN OTHERS THEN
        outcome := SQLERRM;
END
$$;

-- One insert, update or delete, for one user.
CREATE PROCEDURE write() LANGUAGE plpgsql AS $$
DECLARE
    pick CONSTANT integer := 1 + floor(random() * (SELECT max(number) FROM accounts));
    account CONSTANT accounts := a FROM accounts a WHERE number = pick;
    entry CONSTANT integer := nextval('ledger_number_seq');
    victim CONSTANT bigint := photo FROM ledger
        WHERE user_id = account.id AND kind = 'insert' AND outcome = 'done' AND entry % 5 = 0
        ORDER BY number DESC LIMIT 1;
    action CONSTANT text :=
        CASE WHEN victim IS NOT NULL THEN 'delete' WHEN entry % 2 = 0 THEN 'insert' ELSE 'update' END;
    statement CONSTANT text := format(CASE action
        WHEN 'insert' THEN 'INSERT INTO photos (user_id, caption) VALUES (%s, ''#%s'')'
        WHEN 'update' THEN 'UPDATE users SET name = name || ''#%2$s'' WHERE id = %1$s'
        ELSE 'DELETE FROM photos WHERE id = %3$s' END, account.id, entry, victim) || ' RETURNING id';
    start CONSTANT timestamptz := clock_timestamp();
    server servers;
    answer record;
BEGIN
    FOR server IN SELECT * FROM servers ORDER BY random() LOOP
        answer := try(server, statement);
        EXIT WHEN answer.outcome <> 'refused';
    END LOOP;
    INSERT INTO ledger VALUES (entry, action, account.id, account.shard, coalesce(victim, answer.id),
                               server.name, answer.outcome, start, clock_timestamp());
END
$$;

-- For when the writers have stopped, and no row is on two servers by intent.
CREATE VIEW audit AS
WITH stored AS (
    SELECT id, entry FROM servers, dblink(conninfo, $$
        SELECT id, substr(caption, 2)::integer FROM photos WHERE caption LIKE '#%'
        UNION ALL
        SELECT NULL, unnest((string_to_array(name, '#'))[2:])::integer FROM users
    $$) found(id bigint, entry integer)
), deletes AS (
    SELECT photo, bool_or(outcome = 'done') AS is_sure FROM ledger
    WHERE kind = 'delete' AND outcome <> 'refused' GROUP BY photo
), entries AS (
    SELECT outcome, is_sure, coalesce(copies, 0) AS copies
    FROM ledger LEFT JOIN deletes USING (photo)
    LEFT JOIN (SELECT entry, count(*) AS copies FROM stored GROUP BY entry) counted ON entry = number
    WHERE kind <> 'delete' OR outcome NOT IN ('done', 'refused', 'unknown'))
SELECT (SELECT count(*) FROM ledger WHERE outcome = 'done') AS acknowledged,
       count(*) FILTER (WHERE outcome = 'done' AND copies = 0 AND is_sure IS NULL) AS lost,
       count(*) FILTER (WHERE copies > CASE WHEN outcome = 'refused' OR is_sure THEN 0 ELSE 1 END)
           AS surplus,
       (SELECT count(photo) - count(DISTINCT photo) FROM ledger WHERE kind = 'insert') AS repeated_ids,
       count(*) FILTER (WHERE outcome NOT IN ('done', 'refused', 'unknown')) AS errors,
       (SELECT sum(count) FROM servers, dblink(conninfo, $$
            SELECT count(*) FROM (SELECT id FROM users UNION ALL SELECT user_id FROM photos) keys
            WHERE NOT snowflake_shard(id) <@ (SELECT snowflake_shards())$$) found(count bigint)) AS misplaced
FROM entries;

-- Takes up to that many of the server's users for its own.
CREATE PROCEDURE open_accounts(server text, most integer) LANGUAGE sql AS $$
    INSERT INTO accounts (id, shard)
    SELECT id, shard
    FROM servers, dblink(conninfo, 'SELECT id, snowflake_shard(id) FROM users ORDER BY random() LIMIT ' || most)
        users(id bigint, shard integer)
    WHERE name = server;
    ANALYZE servers, accounts;
$$;
