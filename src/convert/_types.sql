-- A conversion reads the catalog once, into a request. The survey judges that request, and the plan
-- turns it into statements, which are the same for both ways of converting.

-- An obstacle, with its SQLSTATE, or a warning, which has none.
CREATE TYPE snowflake_internal.convert_problem AS (code text, object text, problem text, remedy text);

CREATE FUNCTION snowflake_internal.convert_problem(code text, object text, problem text, remedy text)
    RETURNS snowflake_internal.convert_problem LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ROW(code, object, problem, remedy)::snowflake_internal.convert_problem;

CREATE TYPE snowflake_internal.convert_name AS (relation regclass, name name, is_key boolean);

CREATE TYPE snowflake_internal.convert_column AS (
    relation regclass, name name, number smallint, label text, type regtype, type_name text,
    is_key boolean,          -- it is to have the generator as its default
    needs_default boolean,   -- and has not yet
    is_widened boolean,      -- it becomes bigint
    is_regenerated boolean,  -- it is generated from a column that does
    is_stripped boolean,     -- the plan, and not ALTER TABLE, carries its indexes and constraints over
    is_inherited boolean, is_leaf boolean, identity "char", generated "char", expression text);

-- What a key holds.
CREATE TYPE snowflake_internal.convert_content AS (
    label text, largest bigint,
    largest_old bigint,  -- of the values that tell no time
    smallest_id bigint,  -- of those that are IDs in the database's layout
    obstacle snowflake_internal.convert_problem);

-- Something that depends on a column that changes. Its fate is one of:
--   carried  the plan drops it, and makes it anew
--   kept     ALTER TABLE sees to it, or it belongs to a column or view and goes with that
--   stuck    it is an obstacle, and `used` names that column
CREATE TYPE snowflake_internal.convert_object AS (
    kind text, id oid, relation regclass, fate text, depth integer, label text, used text);

-- `path` is the caller's search path, which the user's own functions may need.
CREATE TYPE snowflake_internal.convert_request AS (
    keys text[], also text[], shard bigint, online boolean, path text,
    columns snowflake_internal.convert_column[], contents snowflake_internal.convert_content[],
    objects snowflake_internal.convert_object[]);

-- In the order in which they run. `clear` is last because snowflake_advance cannot be rolled back.
CREATE FUNCTION snowflake_internal.convert_phases() RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY['old keys', 'detach', 'drop views', 'strip', 'rewrite', 'columns', 'default', 'indexes',
             'constraints', 'views', 'grants', 'refresh', 'attach', 'comments', 'renew', 'analyze', 'clear'];

-- It is no enum, since Laravel's --drop-types would try to drop that.
CREATE DOMAIN snowflake_internal.convert_phase AS text CHECK (VALUE = ANY (snowflake_internal.convert_phases()));

-- `place` orders the steps of one phase. The statement is null if the object lacks what it would
-- restore, such as a comment.
CREATE TYPE snowflake_internal.convert_step AS (
    phase snowflake_internal.convert_phase, place integer, statement text, locks regclass[]);

CREATE FUNCTION snowflake_internal.convert_step(phase snowflake_internal.convert_phase, place integer,
        statement text, VARIADIC locks regclass[] DEFAULT '{}')
    RETURNS snowflake_internal.convert_step LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ROW(phase, place, statement, locks)::snowflake_internal.convert_step;
