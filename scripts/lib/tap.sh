# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the variables
# Runs Perl programs that drive real servers.

need_tap() {
  need perl:prove libipc-run-perl procps:pgrep tini:tini
  perl_modules=$(dirname "$("$system_pg_config" --pgxs)")/../test/perl
  [[ -f $perl_modules/PostgreSQL/Test/Cluster.pm ]] ||
    die "$system_pg_config comes without PostgreSQL::Test::Cluster: use one built with" \
      "--enable-tap-tests"
}

# tap_files_named NAME | FOLDER/: the paths of those files of test/t. No two folders share a name.
tap_files_named() {
  if [[ $1 == */ ]]; then compgen -G "$root/test/t/$1*.pl"; else compgen -G "$root/test/t/*/$1.pl"; fi
}

# need_for_tap FILE...: the packages in each one's line "# Needs: ...", where MAJOR is the system's.
need_for_tap() {
  local packages major
  major=$(system_major)
  read -ra packages <<<"$(sed -n 's/^# Needs: //p' "$@" | xargs)"
  need "${packages[@]/MAJOR/$major}"
}

# npm_install FOLDER [OPTION...]: in the copy of the source.
npm_install() {
  local folder=$source_copy/$1 name
  name=npm-$({ echo "$@" && cat "$folder"/package*.json; } | digest)
  command -v npm >/dev/null || need npm:npm
  cached "$name" from_npm "$@"
  [[ -d $folder/node_modules ]] || cp -a "$cache/$name/node_modules" "$folder"
}

from_npm() {
  say "Installing the packages of $2"
  (cd "$source_copy/$2" && quietly npm install --no-audit --no-fund --ignore-scripts "${@:3}" &&
    mkdir -p "$1" node_modules && cp -a node_modules "$1")
}

# add_tools FILE...: what each one's lines "# Npm: FOLDER", "# Conda: PACKAGE..." and
# "# Releases: VERSION..." ask for. run-test hands it CONDA_TOOLS, INSTALL_1_0 and so on.
add_tools() {
  local file own packages folder versions version
  for file; do
    own=$sandbox/tools/${file##*/}
    mkdir -p "$own"
    read -ra packages <<<"$(sed -n 's/^# Conda: //p' "$file" | xargs)"
    if ((${#packages[@]} > 0)) && from_conda "${packages[@]}"; then
      ln -sfn "$conda_prefix" "$own/conda"
    fi
    while read -r folder; do npm_install "$folder" --omit=dev; done < <(sed -n 's/^# Npm: //p' "$file")
    read -ra versions <<<"$(sed -n 's/^# Releases: //p' "$file" | xargs)"
    for version in "${versions[@]}"; do
      folder=$own/INSTALL_${version/./_}
      if has_release "$version"; then add_release "$version" "$folder"; else touch "$folder"; fi
    done
  done
}

# regress [TEST...]: against the server that is running.
regress() {
  unprivileged make -s -C "$source_copy" installcheck "${make_flags[0]}" \
    EXTRA_REGRESS_OPTS="--outputdir=$work" ${1:+REGRESS="$*"}
}

# build_tests TARGET...: of test/Makefile, into $sandbox/build.
build_tests() {
  quietly with_ccache make -C "$source_copy/test" -j"$cores" BUILD="$sandbox/build" \
    PG_CONFIG="$system_pg_config" "$@"
}

pg_regress_path() { find "$bindir/.." -name pg_regress -print -quit; }

# A killed server cannot start again until its processes are reaped, which some inits take seconds for.
with_tap() {
  unprivileged tini -s -- env PERL5LIB="$perl_modules:$source_copy/test/lib${PERL5LIB:+:$PERL5LIB}" \
    TESTDIR="$work" TESTDATADIR="$work/tmp_check" TESTLOGDIR="$work/tmp_check/log" \
    BUILD_PG_CONFIG="${make_flags[0]#*=}" TOOLS_DIR="$sandbox/tools" \
    INSTALL_PREFIX="$(dirname "${bindir#"$installation"}")" \
    PG_REGRESS="$(pg_regress_path)" SOURCE_DIR="$source_copy" BUILD_DIR="$sandbox/build" "$@"
}

keep_logs() {
  mkdir -p "$root/test-logs"
  cp "$work"/tmp_check/log/* "$work"/regression.diffs "$root/test-logs" 2>/dev/null || true
  say "The logs are in test-logs/"
}
