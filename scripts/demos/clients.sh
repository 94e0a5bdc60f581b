# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# C++, Node, Python and the server make IDs at once, through a restart of the database.
need_for_tap "$(tap_files_named client_spans)"
npm_install test/clients --omit=dev
say "Building the clients"
declare -A drivers
for kind in cpp node python; do
  drivers[$kind]=$(with_ccache "$source_copy/test/clients/build" "$sandbox/drivers" "$kind" 2>"$sandbox/last.log") ||
    die "$(<"$sandbox/last.log")"
done

say "Starting a server, with a pool of shards for applications"
start_server demo 5432 'snowflake.shard_id = 5'
psql -Xqe -v ON_ERROR_STOP=1 -o /dev/null <<'SQL'
CREATE EXTENSION snowflake;
SELECT snowflake_set_pool('1000-1999');
CREATE ROLE app LOGIN;
GRANT EXECUTE ON PROCEDURE snowflake_reserve TO app;
SQL

declare -A orders answers
for kind in cpp node python; do
  mkfifo "$kind.in" "$kind.out"
  "${drivers[$kind]}" "$kind.ids" <"$kind.in" >"$kind.out" &
  exec {order}>"$kind.in" {answer}<"$kind.out"
  orders[$kind]=$order answers[$kind]=$answer
  printf 'connect 10000 \tpostgresql://app@%s/postgres?application_name=%s\n' "${work//\//%2F}" "$kind" >&"$order"
  read -r -u "$answer" status
  [[ $status == ok ]] || die "$kind: $status"
done

# make_ids WHEN: 10,000 in each, side by side. Shows the last of each.
make_ids() {
  local kind status id ids=() made
  for kind in cpp node python; do echo 'take 10000' >&"${orders[$kind]}"; done
  made=$(psql -XAtc "SELECT id || ' ' || id FROM snowflake_nextval_batch(10000) id" 2>/dev/null | tee -a server.ids) || true
  for kind in cpp node python; do
    read -r -u "${answers[$kind]}" status _ id
    [[ $status == ok ]] || die "$kind: $status $id"
    ids+=("$id")
  done
  made=${made: -30}
  printf '%-15s %20s %20s %20s %20s\n' "$1" "${ids[@]}" "${made##* }"
}

printf '\n%-15s %20s %20s %20s %20s\n' 'The database' C++ Node Python 'the server'
for _ in 1 2; do make_ids 'is up'; done
unprivileged pg_ctl stop -s -m immediate -D "$work/demo"
for _ in 1 2; do make_ids 'has crashed'; done
unprivileged pg_ctl start -s -w -D "$work/demo" -l "$work/demo.log"
for _ in 1 2; do make_ids 'is back'; done
echo
for order in "${orders[@]}"; do echo >&"$order"; done
wait

for kind in cpp node python server; do sed "s/^/$kind /" "$kind.ids"; done >runs
psql -Xq -v ON_ERROR_STOP=1 -P pager=off <<'SQL'
CREATE TABLE runs (maker text, first bigint, last bigint);
\copy runs FROM runs (DELIMITER ' ')
CREATE TABLE ids (id bigint PRIMARY KEY, maker text);
INSERT INTO ids SELECT generate_series(first, last), maker FROM runs;
\echo All of them went into one table with a primary key:
SELECT maker, snowflake_shard(id) AS shard, count(*) AS ids FROM ids GROUP BY 1, 2 ORDER BY 2;
SELECT shard, holder, span_end FROM snowflake_pool WHERE is_reserved;
SQL
