\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- More readings become plausible as time passes, so these are the ones up to a fixed day.
CREATE FUNCTION pg_temp.readings(pasted text)
    RETURNS TABLE (format text, created_at timestamptz, shard integer, sequence integer)
BEGIN ATOMIC
    SELECT i.format, i.created_at, i.shard, i.sequence FROM snowflake_identify(pasted) i
    WHERE i.created_at < '2026-01-01';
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
CREATE FUNCTION pg_temp.excerpts(pasted text) RETURNS text[]
    RETURN ARRAY(SELECT excerpt FROM snowflake_identify(pasted) WITH ORDINALITY
                 GROUP BY excerpt ORDER BY min(ordinality));
SELECT pasted, pg_temp.excerpts(pasted),
       ARRAY(SELECT pg_temp.readings(pasted)) = ARRAY(SELECT pg_temp.readings(clean))
       AND EXISTS (SELECT pg_temp.readings(clean)) AS is_same
FROM (VALUES
    ('856165981072306191', ARRAY[
        ' "856165981072306191" ', '856165981072306191,', '856165981072306191n', '856165981072306191ULL',
        '="856165981072306191"', '''856165981072306191', '856165981072306191.0', '856165981072306191,00',
        '856,165,981,072,306,191', '856.165.981.072.306.191', '856 165 981 072 306 191.00',
        '<@856165981072306191>', '<@!856165981072306191>', '<:party_time:856165981072306191>',
        'https://x.com/developers/status/856165981072306191?s=20',
        'https://example.com/posts/some-one_first-post-activity-856165981072306191-AbCd',
        'https://example.com/feed/update/urn%3Ali%3Aactivity%3A856165981072306191',
        'https://example.com/?q=id%20856165981072306191', 'id LIKE ''%856165981072306191%''',
        '[856165981072306191](https://example.com/p/856165981072306191)',
        '{"created_at": "2024-01-15T10:30:00Z", "campaignId": 856165981072306191, "size": 1e3}',
        '"see\n856165981072306191"', '"a\u002F856165981072306191"',
        '42;856165981072306191;2024-01-15;USER_12345', 'IMG_856165981072306191.jpg']),
    ('0C04Q2BR40003', ARRAY['''0c04-q2br-40003''', 'user_0C04Q2BR40003', '/orders/0C04Q2BR40003/edit']),
    ('01ARYZ6S41TSV4RRFFQ69G5FAV', ARRAY['`01aryz6s41tsv4rrffq69g5fav`']),
    ('507f1f77bcf86cd799439011', ARRAY[
        'ObjectId("507F1F77BCF86CD799439011")', '_id: new ObjectId(''507f1f77bcf86cd799439011''),',
        '{"_id": {"$oid": "507f1f77bcf86cd799439011"}}']),
    ('017F22E2-79B0-7CC3-98C4-DC0C0C07398F', ARRAY[
        '{017f22e2-79b0-7cc3-98c4-dc0c0c07398f}', 'urn:uuid:017f22e279b07cc398c4dc0c0c07398f',
        'order-017F22E2-79B0-7CC3-98C4-DC0C0C07398F.pdf']),
    ('aye83DjauH', ARRAY['https://www.instagram.com/p/aye83DjauH/?utm_source=ig_web_copy_link']),
    ('BsOGulcndj-', ARRAY['https://www.instagram.com/p/BsOGulcndj-/']),
    ('BabcDefghij', ARRAY['https://www.instagram.com/developers/p/BabcDefghij/'])
) v(clean, forms), unnest(forms) pasted;

-- Of several IDs, each row names the one that it reads.
SELECT excerpt, format, created_at
FROM snowflake_identify('https://discord.com/channels/81384788765712384/381887113391505410/856165981072306191')
WHERE format = 'discord';
SELECT pg_temp.excerpts('856165981072306191-6748451240264420610,507f1f77bcf86cd799439011 aye83DjauH');

-- A spreadsheet has rounded these.
SELECT pasted, pg_temp.refusal(format('SELECT snowflake_identify(%L)', pasted))
FROM unnest(ARRAY['1.25018E+18', '1,25018E+18', '{"id": 8.561659810723062e17}', '1e+18']) pasted;
SELECT pg_temp.excerpts('1.25018E+18;856165981072306191');

-- An old key has no time here.
BEGIN;
SELECT FROM snowflake_set_old_keys(109803524309972873);
SELECT id, ARRAY(SELECT format FROM snowflake_identify(id::text) WHERE format = 'database')
FROM unnest('{109803524309972873, 109803524309972874}'::bigint[]) id;
ROLLBACK;

-- What fits nothing, or has no plausible time
SELECT pasted, (SELECT count(*) FROM snowflake_identify(pasted))
FROM unnest(ARRAY[NULL, '', '""', 'hello', 'not an ID at all', '0', '12345', '2147483647',
                  '-856165981072306191', '9223372036854775808', 'https://x.com/developers',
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
SELECT format, shard, replace(excerpt, chr(160), '_')
FROM snowflake_identify(replace(' 856 165 981 072 306 191 ', ' ', chr(160))) LIMIT 1;
SELECT snowflake_from_base32(chr(160) || '10');
\c :home
DROP DATABASE regress_latin1;
