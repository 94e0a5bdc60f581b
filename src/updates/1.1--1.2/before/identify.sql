-- The result gains a last column. No DDL does that without dropping the function, and with it the
-- views and grants on it. A stored query knows how many columns it was made with, and keeps to them.
UPDATE pg_proc SET proargnames = proargnames || 'excerpt'::text,
                   proallargtypes = proallargtypes || 'text'::regtype::oid,
                   proargmodes = proargmodes || 't'::"char"
FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'e'
WHERE extname = 'snowflake' AND (classid, objid) = ('pg_proc'::regclass, pg_proc.oid)
  AND proname = 'snowflake_identify';
