-- Connections from before this may have the old library, so a move refuses to start beside them.
SELECT setval('snowflake_internal.updated_at'::regclass,
              (extract(epoch FROM clock_timestamp()) * 1000)::bigint);
