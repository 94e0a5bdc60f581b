# shellcheck shell=bash disable=SC2154,SC2034 # it shares its variables with sandbox.sh
# What is slow to make and the same in every run. Between runs the cache can be removed.

# Not in the home folder, since the servers' user must be able to read it.
cache=${SNOWFLAKE_CACHE:-/var/tmp/snowflake-cache-$EUID}

open_cache() {
  mkdir -p "$cache/compilers"
  [[ -O $cache && ! -L $cache ]] || die "$cache is not yours; set SNOWFLAKE_CACHE to another folder"
}

digest() { sha256sum | cut -c 1-12; }

# cached NAME COMMAND [ARGUMENT...]: runs the command, with $cache/NAME before its arguments, unless
# that has succeeded before.
cached() {
  local folder=$cache/$1
  [[ -f $folder.done ]] || (
    flock 9
    [[ -f $folder.done ]] || { rm -rf "$folder" && "$2" "$folder" "${@:3}" && touch "$folder.done"; }
  ) 9>"$folder.lock"
}

# Each sandbox has another path and new copies of the files, which must not count as a change.
with_ccache() {
  local compiler
  for compiler in c++ g++ clang++ "$CLANG" aarch64-linux-gnu-g++ "$(uname -m)"-conda-linux-gnu-{c,g}++; do
    [[ -L $cache/compilers/$compiler ]] || ln -sf "$(command -v ccache)" "$cache/compilers/$compiler"
  done
  PATH=$cache/compilers:$PATH CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$sandbox CCACHE_NOHASHDIR=1 \
    CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime "$@"
}

# from_conda PACKAGE...: sets conda_prefix to an environment that has them.
from_conda() {
  conda_prefix=$cache/conda-$(digest <<<"$*")
  [[ -f $conda_prefix.done ]] || say "Installing $* from conda-forge"
  cached "${conda_prefix##*/}" create_environment "$@"
}

# create_environment PREFIX PACKAGE...
create_environment() {
  quietly flock "$cache/conda.lock" micromamba create -y --override-channels -c conda-forge -p "$@"
}
