# shellcheck shell=bash
# A temporary folder with its own PostgreSQL, the extension, and servers that end with the script.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/packages.sh
. "$root/scripts/lib/packages.sh"

# The exit status of a script whose PostgreSQL version cannot be installed.
readonly UNAVAILABLE=77
readonly RELEASED_COMMIT=100bdcf  # 1.0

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
  tar -C "$root" -c --exclude=.git --exclude='*.o' --exclude='*.so' --exclude='*.d' \
    --exclude=test/build --exclude=test-logs . | tar -C "$source_copy" -x --no-same-owner
  chmod -R a+rX,u+w "$source_copy"
  cd "$work" || exit

  # Nothing may point a client at a real cluster.
  local name
  for name in "${!PG@}"; do [[ $name == PG_* ]] || unset "$name"; done
  export PGHOST=$work PGDATABASE=postgres LC_ALL=C TMPDIR=$work
}

# quietly COMMAND...: shows the output only if it fails.
quietly() {
  "$@" >"$sandbox/last.log" 2>&1 || { cat "$sandbox/last.log" >&2; return 1; }
}

build_extension() {
  quietly make -s -C "$source_copy" -j"$(getconf _NPROCESSORS_ONLN)" install "${make_flags[@]}"
}

# PostgreSQL finds its files relative to its programs, so a copy is an installation of its own.
use_system_postgres() {
  local option directory stage=$sandbox/system
  for option in --bindir --pkglibdir --sharedir; do
    directory=$("$system_pg_config" "$option")
    mkdir -p "$stage$directory"
    cp -RL "$directory/." "$stage$directory"
  done
  directory=$("$system_pg_config" --includedir-server)
  mkdir -p "$stage${directory%/*}" && ln -s "$directory" "$stage$directory"
  installation=$stage
  bindir=$stage$("$system_pg_config" --bindir)
  make_flags=(PG_CONFIG="$system_pg_config" DESTDIR="$stage")
  [[ $("$bindir/pg_config" --sharedir) == "$stage"/* ]] ||
    die "a copy of $system_pg_config's installation does not relocate; try --pg MAJOR"
}

# from_conda PREFIX PACKAGE...
from_conda() { quietly micromamba create -y --override-channels -c conda-forge -p "$@"; }

use_conda_postgres() {
  local prefix=$sandbox/conda-$1
  [[ $1 == 1[4-9] ]] || die "--pg takes a major version from 14, not $1"
  say "Installing PostgreSQL $1 from conda-forge, for this run only"
  if ! from_conda "$prefix" "postgresql=$1" gcc_linux-64 gxx_linux-64 libcurl nlohmann_json; then
    say "PostgreSQL $1 cannot be installed: that takes micromamba and conda-forge"
    exit "$UNAVAILABLE"
  fi
  # Its 18 was configured on a system that had this header.
  echo '#include <locale.h>' >"$prefix/include/xlocale.h"
  installation=$prefix
  bindir=$prefix/bin
  make_flags=(PG_CONFIG="$bindir/pg_config")
}

# use_postgres system|MAJOR: the system's, or that version from conda-forge. Builds the extension
# for it, and puts its programs first on PATH.
use_postgres() {
  if [[ $1 == system ]]; then use_system_postgres; else use_conda_postgres "$1"; fi
  PATH=$bindir:$PATH
  say "Building for $(pg_config --version)"
  quietly make -C "$source_copy" clean "${make_flags[@]}"
  build_extension
}

# add_released_install system|MAJOR: exports RELEASED_INSTALL, a second PostgreSQL that has the real
# 1.0. That takes the git history.
add_released_install() {
  git -C "$root" cat-file -e "$RELEASED_COMMIT" 2>/dev/null || return 0
  say "And a second one, for 1.0"
  mkdir -p "$sandbox/released/source"
  git -C "$root" archive "$RELEASED_COMMIT" | tar -C "$sandbox/released/source" -x
  use_released "$1" "$sandbox/released"
}

# Its locals hide the first installation's variables.
use_released() {
  local sandbox=$2 source_copy=$2/source PATH=$PATH installation bindir make_flags
  use_postgres "$1"
  # The test installs this version over it.
  ((EUID != 0)) || find "$installation" -name 'snowflake*' -printf '%h\0' | xargs -0 chown nobody
  export RELEASED_INSTALL=${bindir%/bin}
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
