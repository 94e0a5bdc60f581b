# shellcheck shell=bash disable=SC2154,SC2034 # it shares its variables with sandbox.sh
# Gives a sandbox its own installations of PostgreSQL, with this version of the extension or an old one.

declare -rA RELEASES=([1.0]=100bdcf [1.1]=aeecdd9 [1.2]=7130557)

# copy_postgres FOLDER: PostgreSQL finds its files relative to its programs, so copies of those,
# among links to all else, are an installation of their own.
copy_postgres() {
  local option directory
  # Those of conda know only the place that they were installed in.
  if [[ $pg_config == "$cache"/conda-* ]]; then
    create_environment "$1${pg_config%/bin/*}" "postgresql=$("$pg_config" --version | cut -d ' ' -f 2)"
    return
  fi
  for option in --bindir --pkglibdir --sharedir --includedir-server; do
    directory=$("$pg_config" "$option")
    mkdir -p "$1${directory%/*}"
    if [[ $option == --include* ]]; then ln -s "$directory" "$1$directory"; else cp -Rs "$directory" "$1$directory"; fi
  done
  directory=$("$pg_config" --bindir)
  cp --remove-destination "$directory"/{postgres,initdb,pg_{config,ctl,dumpall,rewind,upgrade}} "$1$directory"
  find "$1" -type l -name 'snowflake*' -delete
  [[ $("$1$directory/pg_config" --sharedir) == "$1"/* ]] ||
    die "a copy of $pg_config's installation does not relocate; try --pg MAJOR"
}

need_conda_postgres() {
  if ! from_conda "postgresql=$1" gcc_linux-64 gxx_linux-64 libcurl nlohmann_json; then
    say "PostgreSQL $1 cannot be installed: that takes micromamba and conda-forge"
    exit "$UNAVAILABLE"
  fi
  # Its 18 was configured on a system that had this header.
  [[ -f $conda_prefix/include/xlocale.h ]] || echo '#include <locale.h>' >"$conda_prefix/include/xlocale.h"
  pg_config=$conda_prefix/bin/pg_config
  PATH=$conda_prefix/bin:$PATH
}

# choose_postgres system|assert|MAJOR: puts a copy's programs first on PATH. Sets pg_config (the
# original's), installation, bindir and make_flags.
choose_postgres() {
  case $1 in
    system) pg_config=$system_pg_config ;;
    assert) need_assert_postgres ;;
    1[4-8]) need_conda_postgres "$1" ;;
    19) need_unstable_postgres "$1" ;;
    *) die "--pg takes a major version from 14, or assert, not $1" ;;
  esac
  installation=$sandbox/postgres-$1
  copy_postgres "$installation"
  bindir=$installation$("$pg_config" --bindir)
  make_flags=(PG_CONFIG="$pg_config" DESTDIR="$installation")
  PATH=$bindir:$PATH
}

build_extension() {
  quietly with_ccache make -s -C "$source_copy" -j"$cores" install "${make_flags[@]}"
}

# use_postgres system|assert|MAJOR [VARIANT]: chooses it, and installs the extension there.
use_postgres() {
  choose_postgres "$1"
  [[ -z ${2:-} ]] || "build_with_${2//-/_}"
  say "Building for $(pg_config --version)"
  quietly make -C "$source_copy" clean "${make_flags[@]}"
  build_extension
}

release_compiles() { [[ $1 != 1.[01] ]] || (($(major_of "$pg_config") < 19)); }

# That takes the git history.
has_release() { release_compiles "$1" && git -C "$root" cat-file -e "${RELEASES[$1]}" 2>/dev/null; }

# add_release VERSION [FOLDER]: the chosen PostgreSQL with that release, in $sandbox/release-VERSION.
add_release() {
  local name folder=${2:-$sandbox/release-$1}
  need libcurl4-openssl-dev nlohmann-json3-dev
  name=release-$1-$("$pg_config" | digest)
  cached "$name" build_release "$1"
  rm -rf "$folder"
  copy_postgres "$folder"
  cp -R "$cache/$name/." "$folder"
  [[ $1 == 1.[01] ]] || git -C "$root" show "${RELEASES[$1]}:src/portable/snowflake.sql" >"$folder/portable.sql"
  # A test may install the present version over it.
  ((EUID != 0)) || find "$folder" -name 'snowflake*' -printf '%h\0' | xargs -0 chown nobody
}

# Without optimization, which takes most of a build's time.
build_release() {
  local source=$sandbox/source-$2
  say "Building $2 from the git history"
  mkdir "$source" && git -C "$root" archive "${RELEASES[$2]}" | tar -C "$source" -x &&
    quietly with_ccache make -s -C "$source" -j"$cores" install PG_CONFIG="$pg_config" DESTDIR="$1" \
      CXXFLAGS='-O0 -fno-strict-aliasing -fwrapv'
}

# Debian's source of the system's version, with assertions, and with its memory marked for Valgrind.
need_assert_postgres() {
  local major name
  has_apt || die "a server with assertions is built from Debian's source package"
  major=$(system_major)
  name=assert-$major-$(declare -f build_assert_postgres | digest)
  need bison flex libssl-dev zlib1g-dev libicu-dev pkg-config valgrind bzip2
  cached "$name" build_assert_postgres "postgresql-$major"
  pg_config=$cache/$name/bin/pg_config
}

build_assert_postgres() (
  say "Building $2 with assertions, which takes some minutes"
  mkdir -p "$sandbox"/assert/{lists/partial,sources} && cd "$sandbox/assert" || exit
  # The source of the distribution's last point release. The machine's own list stays as it is.
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' | grep -E '/(debian|ubuntu|pub/repos/apt)/ ' | sort -u >sources.list
  local apt=(apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts="$PWD/sources"
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD")
  # The tests set the clock back by months, and the checkpointer would then fail an assertion by
  # wanting to sleep that long.
  quietly "${apt[@]}" update && quietly "${apt[@]}" source --download-only --only-source "$2" &&
    tar -xf "$2"_*.orig.tar.bz2 --strip-components=1 &&
    sed -i 's/cur_timeout \* 1000L/Min(cur_timeout, 86400) * 1000L/' src/backend/postmaster/checkpointer.c &&
    quietly ./configure --prefix="$1" --enable-cassert --enable-tap-tests --with-openssl --with-icu \
      --without-readline CFLAGS='-Og -g1' CPPFLAGS=-DUSE_VALGRIND &&
    quietly make -j"$cores" install-world-bin &&
    cp src/tools/valgrind.supp "$1"
)
