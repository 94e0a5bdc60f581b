-- Ordinary roles may create objects in the extension's schema, and may own and rename it. So that
-- schema is never on the search path, and a name of ours is always qualified. SQL that names one
-- is a standard body (BEGIN ATOMIC or RETURN) with exact argument types: that is bound to the
-- object once, here, where a body in quotes would look the name up again at each call.
SET LOCAL search_path = pg_catalog, pg_temp;
