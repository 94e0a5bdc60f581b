# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# One server grows into three under load, by the steps of docs/tutorial-sharding.md.
(($(pg_config --version | grep -oE '[0-9]+' | head -n 1) >= 15)) || die "a row filter needs PostgreSQL 15"
need python3-psycopg

tutorial() { /usr/bin/python3 "$source_copy/test/tutorial.py" "$source_copy/docs/tutorial-sharding.md" "$@"; }

say "Starting three servers"
start_server db1 5432 "$(tutorial first-server)"
start_server db2 5433 "$(tutorial new-server)"
start_server db3 5434 "$(tutorial new-server)"
say "Following the tutorial, while three writers keep a ledger"
tutorial "host=$work dbname=postgres user=postgres port="{5432,5433,5434}
