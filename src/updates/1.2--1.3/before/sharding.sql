-- These gain an argument or a column.
DROP FUNCTION IF EXISTS snowflake_internal.move_links(int4multirange, snowflake_internal.move_key[]);
DROP FUNCTION IF EXISTS @extschema@.snowflake_check_move(text, text[], text, boolean);
DROP FUNCTION IF EXISTS @extschema@.snowflake_remove_sealed(text, text[]);
