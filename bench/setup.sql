CREATE EXTENSION snowflake;
CREATE SEQUENCE plain;
CREATE SEQUENCE cached CACHE 1000;

-- The steps of Instagram's function, as people paste it: a sequence modulo 1,024 and the clock, each
-- by a query, and then a statement for each field.
CREATE FUNCTION plpgsql_id(OUT id bigint) LANGUAGE plpgsql AS $$
DECLARE
    epoch_ms bigint := 1735689600000;
    shard integer := 1;
    clock_ms bigint;
    counter bigint;
BEGIN
    SELECT nextval('plain') % 1024 INTO counter;
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO clock_ms;
    id := (clock_ms - epoch_ms) << 23;
    id := id | (shard << 10);
    id := id | counter;
END
$$;

CREATE FUNCTION seconds(statement text, repeats integer DEFAULT 1) RETURNS float8
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz := clock_timestamp();
BEGIN
    FOR i IN 1..repeats LOOP
        EXECUTE statement;
    END LOOP;
    RETURN extract(epoch FROM clock_timestamp() - started);
END
$$;
