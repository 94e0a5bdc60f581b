\set ECHO queries
\pset tuples_only on
\pset format unaligned
SELECT statement FROM snowflake_convert_online('{orders.id}') \gexec

\set ECHO none
\pset tuples_only off
\pset format aligned
DO $$BEGIN
    WHILE (SELECT max(id) FROM orders) < 2 ^ 32 LOOP PERFORM pg_sleep(0.1); END LOOP;
END$$;
\echo 'The last key from the sequence, and the first ID:'
(SELECT id FROM orders WHERE id < 2147483648 ORDER BY id DESC LIMIT 1)
UNION ALL
(SELECT id FROM orders WHERE id > 2147483648 ORDER BY id LIMIT 1);
