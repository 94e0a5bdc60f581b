# shellcheck shell=bash disable=SC2154,SC2034 # it shares its variables with sandbox.sh
# Other ways to build for the system's PostgreSQL. Each adds to make_flags.

readonly CLANG_MAJOR=${SNOWFLAKE_CLANG:-19}
readonly CLANG=clang++-$CLANG_MAJOR

build_with_clang() {
  need "clang-$CLANG_MAJOR:$CLANG" "libc++-$CLANG_MAJOR-dev" "libc++abi-$CLANG_MAJOR-dev"
  export BUILD_CXX="$CLANG -stdlib=libc++" # for a test that links our objects again
  make_flags+=(CXX="$BUILD_CXX")
}

# PostgreSQL's own apt repository has only the newest libpq-dev, whatever the server's version.
build_with_mixed_headers() {
  local pg_config headers=$cache/unstable-19/usr/include/postgresql
  need libcurl4-openssl-dev nlohmann-json3-dev
  need_unstable_postgres 19
  make_flags+=(includedir="$headers" includedir_internal="$headers/internal" WITH_ETCD=yes CXXFLAGS=-O0)
}

# Only the server and its libraries are for aarch64. The client programs stay the machine's.
build_with_aarch64() {
  local major system libraries program
  [[ -f $DEBIAN_KEYRING ]] || { say "PostgreSQL for aarch64 cannot be installed: that takes Debian" && exit "$UNAVAILABLE"; }
  major=$(system_major)
  system=$cache/aarch64-$major
  libraries=$system/usr/lib/aarch64-linux-gnu
  need g++-aarch64-linux-gnu qemu-user nlohmann-json3-dev
  # shellcheck disable=SC1091
  cached "${system##*/}" unpack_debian "$(. /etc/os-release && echo "$VERSION_CODENAME")" arm64 \
    postgresql{,-client,-server-dev}-"$major" libpq5 libpq-dev libssl-dev libcurl4 libcurl4-openssl-dev

  cp -sf "$system$("$pg_config" --pkglibdir)"/*.so "$installation$("$pg_config" --pkglibdir)"
  # These insist on being of one version. Each finds its files by the name that it was started with.
  for program in postgres initdb pg_ctl; do
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec qemu-aarch64 -L %q -0 "$0" %q "$@"\n' "$system" "$system$server_bindir/$program" \
      >"$bindir/$program"
  done
  make_flags+=(PGXS="$system$("$pg_config" --pgxs)" includedir_server="$system$("$pg_config" --includedir-server)"
    libdir="$libraries" AR=aarch64-linux-gnu-ar WITH_ETCD=yes
    CXX="aarch64-linux-gnu-g++ -idirafter $system/usr/include/aarch64-linux-gnu -L$libraries")
}
