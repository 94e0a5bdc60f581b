# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# One server grows into two under load, by the steps of docs/clusters.md.

# manual HEADING: the scripts that the manual prints under it.
manual() {
  awk -v heading="$1" '/^#+ / { is_wanted = index($0, heading) }
    /^```/ { is_script = /sql$/; next }
    is_wanted && is_script' "$source_copy/docs/clusters.md"
}

# steps HEADING...: runs them as one script, on this demo's servers.
steps() {
  local heading
  {
    manual 'Moving a shard' | grep -vE '^.set (source|target) '
    for heading; do printf '\\echo %s\n' "$heading" && manual "$heading"; done
  } | psql -X -q -t -A -F ': ' -v source="$one" -v target="$two" | grep -vE '^(t: .*|[0-9]*)$'
}

(($(pg_config --version | grep -oE '[0-9]+' | head -n 1) >= 15)) || die "a row filter needs PostgreSQL 15"
say "Starting two servers. The first has shards 0 to 7, with 10,000 users and their 100,000 photos"
start_server one 5432 'wal_level = logical' "snowflake.shards = '0-7'" 'snowflake.shard_id = 0'
start_server two 5433 'wal_level = logical' 'snowflake.shards = none'
one="host=$work port=5432 dbname=postgres user=postgres" two=${one/port=5432/port=5433}
for server in "$one" "$two"; do
  { echo 'CREATE EXTENSION snowflake;' && manual 'A child lives' | sed '/^WITH ann/,$d'; } |
    psql -X -q -v ON_ERROR_STOP=1 "$server"
done
psql -X -q -c "INSERT INTO users SELECT snowflake_nextval(g % 8), 'user' FROM generate_series(1, 10000) g" \
  -c 'INSERT INTO photos (user_id) SELECT id FROM users, generate_series(1, 10)' -c 'VACUUM ANALYZE' \
  -c 'CREATE DATABASE application'

say "Starting four writers, which keep a ledger of what each server acknowledged"
run ledger.sql -d application
psql -X -q -d application -c "CALL open_accounts('$one', '$two', 1000)"
pgbench -n -c 4 -R 200 -T 3600 -f - application <<<'CALL write()' >writers.out &
say "Moving shards 4 to 7"
steps '1. Check' '2. Copy' '4. Wait'
steps '3. Seal' '4. Wait' '5. Compare' '6. Hand over' '8. Remove'
sleep 1
# It takes this signal for the end of its time.
kill -ALRM $! && wait $!

for server in "$one" "$two"; do
  psql -X "$server" -c "SELECT current_setting('cluster_name') AS server, snowflake_shards() AS shards,
                               count(*) AS photos FROM photos"
done
psql -X -d application -c 'TABLE waits' -c 'TABLE audit'
[[ $(psql -XAt -d application -c 'SELECT lost + surplus + repeated_ids + errors FROM audit') == 0 ]] ||
  die "the ledger does not agree with the servers"
