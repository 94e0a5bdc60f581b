-- A column that a conversion concerns.
--   is_key       it is to have the generator as its default; with needs_default, it has not yet
--   is_widened   it becomes bigint
--   is_replaced  it is dropped, and another takes its name: online a widened column, and in place a
--                generated column that reads one
--   is_stripped  the plan drops and restores its indexes and constraints. ALTER TABLE does that for
--                the others, but would lose the names and comments on partitions.
--   largest      of a bigint that needs the default; `complaint` says why it could not be read
CREATE TYPE @extschema@.snowflake_convert_column AS (
    relation regclass, name name, number smallint, is_key boolean, is_widened boolean,
    is_replaced boolean, is_stripped boolean, needs_default boolean, largest bigint, complaint text);
COMMENT ON TYPE @extschema@.snowflake_convert_column IS 'internal: a column to convert';

-- A statement of the plan. `place` orders those of one phase, and `locks` are the relations that
-- it locks against the application.
CREATE TYPE @extschema@.snowflake_convert_step AS (
    phase text, place integer, object text, statement text, locks regclass[]);
COMMENT ON TYPE @extschema@.snowflake_convert_step IS 'internal: a step of a conversion';
