-- Times as Unix milliseconds, timestamps and ticks.

CREATE FUNCTION snowflake_internal.pool_time(time_ms bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.to_timestamp((time_ms / 1000.0)::double precision);

CREATE FUNCTION snowflake_internal.pool_ms(moment timestamptz) RETURNS bigint
    LANGUAGE sql STABLE STRICT PARALLEL SAFE
    RETURN pg_catalog.floor(extract(epoch FROM moment) * 1000)::bigint;

-- The first start of a tick at or after the time, which is not before the epoch.
CREATE FUNCTION snowflake_internal.pool_next_tick(time_ms bigint, epoch_ms bigint, tick_ms bigint)
    RETURNS bigint LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN epoch_ms + (time_ms - epoch_ms + tick_ms - 1) / tick_ms * tick_ms;
