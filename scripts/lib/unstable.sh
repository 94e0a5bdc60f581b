# shellcheck shell=bash disable=SC2154,SC2034 # it shares its variables with sandbox.sh
# A PostgreSQL that only Debian's unstable or experimental suite has yet. Its packages are unpacked
# into the cache, with the newer libraries that they need. Nothing is installed on the machine.

readonly DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# need_unstable_postgres MAJOR
need_unstable_postgres() {
  if ! { has_apt && [[ -f $DEBIAN_KEYRING ]] && need patchelf &&
    cached "unstable-$1" unpack_unstable_postgres "$1"; }; then
    say "PostgreSQL $1 cannot be installed: that takes Debian's unstable and experimental suites"
    exit "$UNAVAILABLE"
  fi
  pg_config=$cache/unstable-$1/usr/lib/postgresql/$1/bin/pg_config
}

# unpack_debian FOLDER SUITES ARCHITECTURE PACKAGE...: unpacks the packages, from the last of the
# suites that has them, and the libraries that they need.
unpack_debian() (
  local folder=$1 suites mirror file libraries packages=("${@:4}")
  read -ra suites <<<"$2"
  cd "$(mktemp -d "$sandbox/apt.XXXXXX")" && mkdir -p lists/partial archives/partial empty || exit
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$')
  printf "deb [signed-by=$DEBIAN_KEYRING] $mirror %s main\n" "${suites[@]}" >sources.list
  # With lists of its own, and as if nothing were installed.
  touch status
  local apt=(apt-get -y -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::State::Status="$PWD/status"
    -o Dir::Etc::SourceParts="$PWD/empty" -o Dir::Etc::Parts="$PWD/empty"
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Architecture="$3" -o APT::Architectures="$3")
  quietly "${apt[@]}" update && quietly "${apt[@]}" -t "${suites[-1]}" download "${packages[@]}" || exit
  # Only libraries: all that the packages depend on would be a whole system.
  read -ra libraries <<<"$(for file in ./*.deb; do [[ $file == *-dev_* ]] || dpkg-deb -f "$file" Depends; done |
    tr , '\n' | awk '$1 ~ /^lib/ && $1 != "libpq5" { print $1 }' | sort -u | xargs)"
  quietly "${apt[@]}" install --download-only --no-install-recommends "${libraries[@]}" || exit
  for file in ./*.deb archives/*.deb; do dpkg-deb -x "$file" "$folder" || exit; done
)

# unpack_unstable_postgres FOLDER MAJOR
unpack_unstable_postgres() (
  say "Unpacking PostgreSQL $2 from Debian's newest suites"
  local file loader libraries
  unpack_debian "$1" 'unstable experimental' "$(dpkg --print-architecture)" \
    postgresql{,-client,-server-dev}-"$2" libpq5 libpq-dev || exit

  # It was built with a newer compiler and C library than the machine may have.
  sed -Ei 's/(define HAVE_DECL_STRLC(PY|AT)) 1/\1 0/' "$1/usr/include/postgresql/$2/server/pg_config.h" || exit
  sed -i -e 's/^CXX = .*/CXX = g++/' -e '/^CXXFLAGS = /s/ -fexcess-precision=standard//' \
    -e 's/ -Wmissing-variable-declarations//' "$1/usr/lib/postgresql/$2/lib/pgxs/src/Makefile.global" || exit

  # Not LD_LIBRARY_PATH, which the machine's own programs would inherit from the server.
  libraries=("$1/usr/lib/$(c++ -print-multiarch)")
  for file in "$1/usr/lib/postgresql/$2"/{bin/*,lib/pgxs/src/test/*/{pg_regress,*isolation*}}; do
    loader=$(patchelf --print-interpreter "$file" 2>/dev/null) || continue
    patchelf --set-interpreter "${libraries[0]}/${loader##*/}" "$file" &&
      patchelf --force-rpath --set-rpath "${libraries[0]}" "$file" || exit
  done
)
