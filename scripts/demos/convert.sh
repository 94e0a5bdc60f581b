# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# An online conversion of a key, under load.
say "Starting a server, with 500,000 orders and their lines"
start_server demo 5432 'snowflake.shard_id = 5'
run shop.sql
say "Starting four writers, which lock the two tables in both orders"
pgbench -n -c 4 -R 200 -T 3600 -l -f "$source_copy/scripts/demo-sql/writers.sql" >writers.out &
run convert.sql
# It takes this signal for the end of its time.
kill -ALRM $! && wait $!
grep -E 'actually processed|failed' writers.out
awk '$3 - $7 > worst { worst = $3 - $7 }
  END { printf "the slowest transaction took %.0f ms\n", worst / 1000 }' pgbench_log.*
