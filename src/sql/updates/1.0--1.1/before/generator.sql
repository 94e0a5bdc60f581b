CREATE SEQUENCE @extschema@.snowflake_dumped_layout MINVALUE 0;
GRANT SELECT ON @extschema@.snowflake_dumped_layout TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_layout TO pg_database_owner;
SELECT setval('@extschema@.snowflake_dumped_layout'::regclass, last_value, is_called)
FROM @extschema@.snowflake_layout_in_use;
