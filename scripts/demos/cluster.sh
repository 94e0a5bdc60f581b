# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# A coordinator and two shard servers, joined by postgres_fdw.
say "Starting a coordinator and two shard servers"
start_server even 5433
start_server odd 5434
start_server coordinator 5432 "snowflake.shards = '0-15'"
run shard.sql -p 5433
run shard.sql -p 5434
run coordinator.sql -a -v host="$work" -v even_port=5433 -v odd_port=5434
run cluster.sql -a
