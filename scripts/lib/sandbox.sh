# shellcheck shell=bash
# A temporary folder with its own PostgreSQL, the extension, and servers that end with the script.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/packages.sh
. "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/cache.sh
. "$root/scripts/lib/cache.sh"
# shellcheck source=scripts/lib/postgres.sh
. "$root/scripts/lib/postgres.sh"
# shellcheck source=scripts/lib/unstable.sh
. "$root/scripts/lib/unstable.sh"
# shellcheck source=scripts/lib/variants.sh
. "$root/scripts/lib/variants.sh"

close_sandbox() {
  local pid_file pid
  trap '' INT TERM
  while IFS= read -r pid_file; do
    pid=$(head -n 1 "$pid_file") || continue
    # A test may have left it frozen.
    kill -CONT "$pid" 2>/dev/null || continue
    unprivileged pg_ctl stop -s -m immediate -D "${pid_file%/*}" || true
  done < <(find "$work" -name postmaster.pid 2>/dev/null)
  cd / && rm -rf "$sandbox"
}

# Servers refuse to run as root.
unprivileged() {
  if ((EUID == 0)); then
    HOME=$work USER=nobody LOGNAME=nobody \
      setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
  else
    "$@"
  fi
}

# Sets sandbox, source_copy (which the servers' user can read) and work (which it can write).
open_sandbox() {
  # Not TMPDIR: a socket's path must be short, and the servers' user must be able to reach it.
  umask 022
  sandbox=$(mktemp -d /tmp/snowflake.XXXXXX)
  source_copy=$sandbox/source
  work=$sandbox/work
  trap close_sandbox EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  chmod 755 "$sandbox"
  mkdir "$source_copy"
  mkdir -m 700 "$work"
  ((EUID != 0)) || chown nobody "$work"
  tar -C "$root" -c --exclude=.git --exclude='*.o' --exclude='*.a' --exclude='*.so' --exclude='*.d' \
    --exclude=node_modules --exclude=test/build --exclude=test-logs . | tar -C "$source_copy" -x --no-same-owner
  chmod -R a+rX,u+w "$source_copy"
  cd "$work" || exit
  open_cache

  # Nothing may point a client at a real cluster.
  local name
  for name in "${!PG@}"; do [[ $name == PG_* ]] || unset "$name"; done
  export PGHOST=$work PGDATABASE=postgres LC_ALL=C TMPDIR=$work
}

# quietly COMMAND...: shows the output only if it fails.
quietly() {
  "$@" >"$sandbox/last.log" 2>&1 || { cat "$sandbox/last.log" >&2; return 1; }
}

# hooks FOLDER: the names of the files in that folder of scripts.
hooks() {
  local file
  for file in "$root/scripts/$1"/*.sh; do [[ ! -f $file ]] || basename "$file" .sh; done
}

# hooks_usage FOLDER: an option for each, with the first comment in its file.
hooks_usage() {
  local name
  for name in $(hooks "$1"); do
    printf '  --%-10s %s\n' "$name" "$(sed -n '/^# shellcheck/d; s/^# //p' "$root/scripts/$1/$name.sh" | head -n 1)"
  done
}

# run_hook FOLDER NAME [ARGUMENT...]
run_hook() {
  # shellcheck disable=SC1090
  . "$root/scripts/$1/$2.sh" "${@:3}"
}

# start_server NAME PORT [SETTING...]: on a Unix socket in $work, with the superuser postgres.
start_server() {
  local data=$work/$1 port=$2
  shift 2
  quietly unprivileged initdb -N -A trust -U postgres -E UTF8 -D "$data"
  printf '%s\n' "port = $port" "listen_addresses = ''" "unix_socket_directories = '$work'" \
    "cluster_name = '${data##*/}'" "$@" >>"$data/postgresql.conf"
  unprivileged pg_ctl start -s -w -D "$data" -l "$data.log" || { cat "$data.log" >&2; return 1; }
  export PGUSER=postgres
}
