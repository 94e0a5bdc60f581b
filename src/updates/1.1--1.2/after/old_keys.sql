-- Earlier releases kept no record of a conversion. Its old keys are told by the sequence that it
-- kept, or else, as for an identity column, by how small they are.
SELECT snowflake_internal.record_old_keys(
           greatest(snowflake_internal.old_keys(),
                    snowflake_internal.largest_stored_key(snowflake_internal.largest_small_key())),
           true)
FROM snowflake_internal.check_server(false) WHERE name = 'layout' AND status <> 'error';
