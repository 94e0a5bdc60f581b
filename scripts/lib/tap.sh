# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the variables
# Runs Perl programs that drive real servers.

need_tap() {
  need perl:prove libipc-run-perl libfaketime procps:pgrep
  perl_modules=$(dirname "$("$system_pg_config" --pgxs)")/../test/perl
  [[ -f $perl_modules/PostgreSQL/Test/Cluster.pm ]] ||
    die "$system_pg_config comes without PostgreSQL::Test::Cluster: use one built with" \
      "--enable-tap-tests"
}

# need_for_tap FILE...: the packages in each one's line "# Needs: ...", where MAJOR is the system's.
need_for_tap() {
  local packages major
  major=$("$system_pg_config" --version | grep -oE '[0-9]+' | head -n 1)
  read -ra packages <<<"$(cd "$root/test/t" && sed -n 's/^# Needs: //p' "$@" | xargs)"
  need "${packages[@]/MAJOR/$major}"
}

# add_tools FILE...: into the sandbox, what their lines "# Conda: PACKAGE..." and "# Npm: FOLDER" ask
# for. Exports CONDA_TOOLS if those packages could be installed.
add_tools() {
  local packages folder
  read -ra packages <<<"$(sed -n 's/^# Conda: //p' "$@" | xargs)"
  if ((${#packages[@]} > 0)); then
    say "Installing ${packages[*]} from conda-forge, for this run only"
    ! from_conda "$sandbox/tools" "${packages[@]}" || export CONDA_TOOLS=$sandbox/tools
  fi
  while read -r folder; do
    command -v npm >/dev/null || need npm:npm
    say "Installing the packages of $folder, for this run only"
    (cd "$source_copy/$folder" && quietly npm install --omit=dev --no-audit --no-fund --ignore-scripts)
  done < <(sed -n 's/^# Npm: //p' "$@")
}

# regress [TEST...]: against the server that is running.
regress() {
  unprivileged make -s -C "$source_copy" installcheck "${make_flags[0]}" \
    EXTRA_REGRESS_OPTS="--outputdir=$work" ${1:+REGRESS="$*"}
}

# build_tests TARGET...: of test/Makefile, into $sandbox/build.
build_tests() {
  quietly make -C "$source_copy/test" -j"$(getconf _NPROCESSORS_ONLN)" BUILD="$sandbox/build" \
    PG_CONFIG="$system_pg_config" "$@"
}

pg_regress_path() { find "$bindir/.." -name pg_regress -type f -print -quit; }

with_tap() {
  unprivileged env PERL5LIB="$perl_modules:$source_copy/test/lib${PERL5LIB:+:$PERL5LIB}" \
    TESTDIR="$work" TESTDATADIR="$work/tmp_check" TESTLOGDIR="$work/tmp_check/log" \
    BUILD_PG_CONFIG="${make_flags[0]#*=}" \
    PG_REGRESS="$(pg_regress_path)" SOURCE_DIR="$source_copy" BUILD_DIR="$sandbox/build" "$@"
}

keep_logs() {
  mkdir -p "$root/test-logs"
  cp "$work"/tmp_check/log/* "$work"/regression.diffs "$root/test-logs" 2>/dev/null || true
  say "The logs are in test-logs/"
}
