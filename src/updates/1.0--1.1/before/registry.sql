-- Views take the names of the registry's tables. These statements also take the locks, in an order
-- that deadlocks with neither a reader of the view nor a lease request.
ALTER VIEW @extschema@.snowflake_leases RESET (check_option);
ALTER TABLE @extschema@.snowflake_lease_holders RENAME TO snowflake_lease_holders_1_0;
ALTER TABLE @extschema@.snowflake_lease_shards RENAME TO snowflake_lease_shards_1_0;
