\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

CREATE FUNCTION pg_temp.reading(typed text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN substring(('epoch=' || typed)::snowflake_layout::text FROM 'epoch=(\S+)');
EXCEPTION WHEN invalid_text_representation THEN
    RETURN substring(SQLERRM FROM '" (.*)');
END $$;

CREATE TEMP TABLE epochs AS SELECT typed, pg_temp.reading(typed) FROM unnest(ARRAY[
    '2020-1-2', '2020/01/02', '2020-Jan-02', '2020-01-02Z', '2020-01-02 00:00', '2020-01-02t00:00:00z',
    '2020-01-02 08:00 +8', '2020-01-02 05:30:00 +05:30', '2020-01-01T19:00:00.000000-0500',
    '2020-01-02 00:00:00 UTC', '2020-01-02 00:00:00 GMT', '2020-01-02 00:00:00 +0000 UTC', '2020-01-01T24:00',
    '2020-02-29T00:00:00.5', '1969-12-31 23:59:59.999', '0012-01-02',
    '01/02/2020', '1.2.2020', '20-01-02',
    'yesterday', 'epoch', 'infinity', 'Jan-02-2020', '2020-01', '2020-01-02 12:00 IST', '2020-01-02 12:00 Asia/Tokyo',
    '2020-01-02 00:00 UTC+8', '2020-01-02 00:00 +8 UTC', '2020-01-02 +8 00:00', '2020-01-02 12:00.5',
    '2020-01-02T00:00:00.0001', '2020-01-02 BC', '2020-01-02 allballs', '2020-01-02T', '2020-01-01-0500',
    '2021-02-29', '2020-13-01', '2020-01-02 25:00', '2020-01-02 00:00 +16', '0000-12-31',
    '10000-01-01', '999999-01-01']) typed;
SELECT reading, string_agg(typed, E'\n    ' ORDER BY typed COLLATE "C") FROM epochs GROUP BY 1 ORDER BY reading COLLATE "C";

-- No setting changes any of that.
SET timezone = 'Asia/Tokyo';
SET timezone_abbreviations = 'India';
SET datestyle = 'German, DMY';
SELECT * FROM epochs WHERE reading <> pg_temp.reading(typed);
SET datestyle = 'SQL, YMD';
SELECT * FROM epochs WHERE reading <> pg_temp.reading(typed);
