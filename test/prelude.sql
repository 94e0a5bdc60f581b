\set ECHO none
-- Read by every pg_regress test.
\pset format unaligned
\pset footer off
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';

-- test/t/portable/portable_regress.pl runs some of the files on the portable edition, for the same results.
\set install `if [ -n "$PORTABLE_FILE" ]; then cat "$PORTABLE_FILE"; else echo 'CREATE EXTENSION snowflake;'; fi`

-- psql shows either the SQLSTATE or the hint; this shows both.
CREATE FUNCTION pg_temp.refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'ACCEPTED';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(hint, ''));
END
$$;

-- The scans that a query ran, in a form that is the same on every version.
CREATE FUNCTION pg_temp.scans(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN QUERY
    SELECT concat_ws(' ', node->>'Relation Name',
                     CASE WHEN node ?| '{Index Cond,Recheck Cond}' THEN 'by index' END)
    FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))', silent => true) node;
END
$$;
\set ECHO all
