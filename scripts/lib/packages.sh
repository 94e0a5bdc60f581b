# shellcheck shell=bash
# Finds or installs what the scripts need.

# The exit status of a script whose PostgreSQL version cannot be installed.
# shellcheck disable=SC2034,SC2155
readonly UNAVAILABLE=77 cores=$(getconf _NPROCESSORS_ONLN)

# With SNOWFLAKE_STRICT set, whatever would be skipped because it cannot be installed is a failure.
is_lenient() { [[ -z ${SNOWFLAKE_STRICT:-} ]]; }

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

apt_get() {
  local output sudo=()
  ((EUID == 0)) || sudo=(sudo)
  # Scripts run side by side, and apt-get does not wait for its lock on the package lists.
  output=$(flock --close /var/lib/apt "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 "$@" 2>&1) || die "apt-get $* failed: $output"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

update_package_lists() {
  [[ -z ${package_lists_are_fresh:-} ]] || return 0
  ((EUID == 0)) || command -v sudo >/dev/null || die "as root, run: apt-get install $*"
  apt_get update
  package_lists_are_fresh=1
}

# need DEBIAN_PACKAGE[:COMMAND]...
# Elsewhere than on Debian and Ubuntu it can only look for the commands.
need() {
  local item missing=()
  for item; do
    if has_apt; then
      is_installed "${item%%:*}" || missing+=("${item%%:*}")
    elif [[ $item == *:* ]] && ! command -v "${item#*:}" >/dev/null; then
      die "install ${item#*:} (Debian calls its package ${item%%:*})"
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing ${missing[*]}"
  update_package_lists "${missing[*]}"
  local plan
  plan=$(apt-get -s --no-install-recommends install "${missing[@]}")
  if grep -qE '^Inst postgresql-[0-9]+ \[' <<<"$plan" && [[ $(pg_lsclusters -h) == *online* ]]; then
    die "that would upgrade PostgreSQL and restart your running cluster." \
      "When it suits you, run: apt-get install ${missing[*]}"
  fi
  apt_get -y --no-install-recommends install "${missing[@]}"
}

# Sets server_bindir to that of $PG_CONFIG, or else of this machine's PostgreSQL.
need_server() {
  if [[ -n ${PG_CONFIG:-} ]] || ! has_apt; then
    server_bindir=$("${PG_CONFIG:-pg_config}" --bindir) ||
      die "install PostgreSQL 14 or later with its server headers and libpq, or set PG_CONFIG"
    return
  fi
  local major
  major=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | cut -d/ -f5 | sort -n | tail -n 1)
  if [[ $major == '*' ]] || ((${major%%.*} < 14)); then
    update_package_lists postgresql postgresql-server-dev-all
    major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
    ((major >= 14)) || die "install PostgreSQL 14 or later; this system offers $major"
  fi
  need "postgresql-$major"
  server_bindir=/usr/lib/postgresql/$major/bin
}

# That server, and all that it takes to build for it. Sets system_pg_config.
need_postgres() {
  need make:make g++:c++ ccache:ccache
  need_server
  if [[ -n ${PG_CONFIG:-} ]] || ! has_apt; then
    system_pg_config=$(command -v "${PG_CONFIG:-pg_config}")
  else
    need "postgresql-server-dev-$(cut -d/ -f5 <<<"$server_bindir")" libpq-dev libssl-dev
    system_pg_config=$server_bindir/pg_config
  fi
  [[ -x $server_bindir/postgres && -f $("$system_pg_config" --includedir-server)/postgres.h ]] ||
    die "$system_pg_config has no server or no server headers: install both, or set PG_CONFIG"
}

major_of() { "$1" --version | grep -oE '[0-9]+' | head -n 1; }
system_major() { major_of "$system_pg_config"; }
