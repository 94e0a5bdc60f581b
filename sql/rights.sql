\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- Revoking snowflake_nextval shuts every name of the generator.
SET snowflake.shard_id = 5;
CREATE ROLE regress_app;
CREATE TABLE loaded (id bigint DEFAULT snowflake_id(), n integer);
GRANT ALL ON loaded TO regress_app;
CREATE TEMP VIEW calls AS
SELECT call, left(pg_temp.refusal('SELECT snowflake_' || call), 8) AS outcome
FROM unnest(ARRAY['nextval()', 'id()', 'id(layout => ''default'')', 'nextval_batch(1)',
                  'nextval(1)', 'id(1)', 'id(1, ''default'')', 'nextval_batch(1, 1)']) call;
GRANT SELECT ON calls TO regress_app;

REVOKE EXECUTE ON FUNCTION snowflake_nextval(bigint) FROM PUBLIC;
SET ROLE regress_app;
TABLE calls;
RESET ROLE;

REVOKE EXECUTE ON FUNCTION snowflake_nextval() FROM PUBLIC;
SET ROLE regress_app;
SELECT DISTINCT outcome FROM calls;
\set VERBOSITY terse
COPY loaded (n) FROM stdin;
1
\.
RESET ROLE;

-- A name that has grants of its own goes by them.
REVOKE EXECUTE ON FUNCTION snowflake_id() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_id(), snowflake_nextval(bigint) TO regress_app;
SET ROLE regress_app;
TABLE calls;
RESET ROLE;

GRANT EXECUTE ON FUNCTION snowflake_id(), snowflake_nextval(), snowflake_nextval(bigint) TO PUBLIC;
DROP VIEW calls;
DROP TABLE loaded;
DROP OWNED BY regress_app;
DROP ROLE regress_app;

-- Each of these runs with a superuser's rights for any caller. Its README or its comment says why that is safe.
SELECT oid::regprocedure::text COLLATE "C" AS open_to_all FROM pg_proc
WHERE prosecdef AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
  AND (pronamespace = 'snowflake_internal'::regnamespace OR proname LIKE 'snowflake\_%')
  AND has_function_privilege('public', oid, 'EXECUTE') ORDER BY 1;
