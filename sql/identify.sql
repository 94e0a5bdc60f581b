\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- More readings become plausible as time passes, so these are the ones up to a fixed day.
CREATE FUNCTION pg_temp.readings(pasted text)
    RETURNS TABLE (format text, created_at timestamptz, shard integer, sequence integer)
BEGIN ATOMIC
    SELECT * FROM snowflake_identify(pasted) i WHERE i.created_at < '2026-01-01';
END;

-- Examples from each format's specification, or its maker's site
SELECT pasted, r.*
FROM unnest(ARRAY['C232AB00-9414-11EC-B3C8-9F6BDECED846', '1EC9414C-232A-6B00-B3C8-9F6BDECED846',
                  '017F22E2-79B0-7CC3-98C4-DC0C0C07398F', '01ARYZ6S41TSV4RRFFQ69G5FAV',
                  '0ujtsYcgvSTl8PAuAdqWYSMnLOv', '507f1f77bcf86cd799439011', 'aye83DjauH',
                  '856165981072306191', '6748451240264420610']) pasted, pg_temp.readings(pasted) r;

-- Our own forms, the database's reading first
SELECT pasted, r.*
FROM snowflake_compose('2025-06-01 12:00:00.123', 1341, 905) id,
     unnest(ARRAY[id::text, snowflake_to_base32(id), snowflake_to_base62(id),
                  snowflake_to_uuid(id)::text]) pasted, pg_temp.readings(pasted) r;

-- As people paste them
SELECT pasted, ARRAY(SELECT snowflake_identify(pasted)) = ARRAY(SELECT snowflake_identify(clean))
               AND EXISTS (SELECT snowflake_identify(clean)) AS is_same
FROM (VALUES (' "856165981072306191" ', '856165981072306191'),
             ('856,165,981,072,306,191', '856165981072306191'),
             ('856165981072306191n', '856165981072306191'),
             ('''0c04-q2br-40003''', '0C04Q2BR40003'),
             ('`01aryz6s41tsv4rrffq69g5fav`', '01ARYZ6S41TSV4RRFFQ69G5FAV'),
             ('ObjectId("507F1F77BCF86CD799439011")', '507f1f77bcf86cd799439011'),
             ('{c232ab00-9414-11ec-b3c8-9f6bdeced846}', 'C232AB00-9414-11EC-B3C8-9F6BDECED846'),
             ('urn:uuid:017f22e279b07cc398c4dc0c0c07398f', '017F22E2-79B0-7CC3-98C4-DC0C0C07398F'))
     v(pasted, clean);

-- What fits nothing, or has no plausible time
SELECT pasted, (SELECT count(*) FROM snowflake_identify(pasted))
FROM unnest(ARRAY[NULL, '', '""', 'hello', 'not an ID at all', '0', '12345', '2147483647',
                  '-856165981072306191', '9223372036854775808', '8.56166E+17',
                  '919108f7-52d1-4320-9bac-f847db4148a8', '017F22E2-79B0-7CC3-18C4-DC0C0C07398F',
                  '017F22E2-79B0-7CC3-98C4-DC0C0C07398', '7ZZZZZZZZZZZZZZZZZZZZZZZZZ',
                  '01ARYZ6S41TSV4RRFFQ69G5FAU', 'zzzzzzzzzzzzzzzzzzzzzzzzzzz',
                  '000000000000000000000000']) pasted;
SELECT ahead, (SELECT count(*) FROM snowflake_identify(snowflake_first_id(now() + ahead)::text)
               WHERE format = 'database')
FROM unnest('{23 hours, 25 hours}'::interval[]) ahead;
SELECT pg_temp.refusal(format('SELECT snowflake_identify(repeat(''1'', %s))', n))
FROM unnest('{1024, 1025}'::integer[]) n;

-- Invisible characters, in a database that is not in UTF-8
\set home :DBNAME
CREATE DATABASE regress_latin1 ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0;
\c regress_latin1
CREATE EXTENSION snowflake;
SELECT snowflake_set_layout('twitter' || chr(160));
SELECT format, shard FROM snowflake_identify('856165981072306191' || chr(160)) LIMIT 1;
SELECT snowflake_from_base32(chr(160) || '10');
\c :home
DROP DATABASE regress_latin1;
