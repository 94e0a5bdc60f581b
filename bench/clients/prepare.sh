# shellcheck shell=bash
# Builds the clients' benchmarks into a folder: bash bench/clients/prepare.sh FOLDER
set -euo pipefail
# shellcheck source=scripts/lib/sandbox.sh
. "$(dirname "$0")/../../scripts/lib/sandbox.sh"
# shellcheck source=scripts/lib/tap.sh
. "$root/scripts/lib/tap.sh"

sandbox=$1 source_copy=$root
need cmake:cmake python3-psycopg
npm_install test/clients --omit=dev
quietly with_ccache cmake -S "$root/bench/clients" -B "$1/cpp" -DCMAKE_BUILD_TYPE=Release
quietly with_ccache cmake --build "$1/cpp" -j "$cores"
mv "$(dirname "$("$root/test/clients/build" "$1" node)")" "$1/node"
ln -s "$root"/test/clients/node_modules/{uuid,@sapphire} "$1/node/node_modules"
cp "$root/bench/clients/calls.mjs" "$1/node"
