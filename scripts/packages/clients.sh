# shellcheck shell=bash disable=SC2154 # scripts/test-packages sets the variables
# Packs each client, installs it elsewhere, and runs the examples of docs/applications.md with it.
need cmake:cmake mypy:mypy python3-psycopg python3-asyncpg python3-build python3-venv python3-wheel
command -v npm >/dev/null || need npm:npm
shop=$sandbox/shop
mkdir -p "$shop"/{cpp,node,python}

# examples LANGUAGE PATH: writes each block to PATH, with its number in place of %d.
examples() {
  awk -v fence='```'"$1" -v path="$2" '$0 == "```" { file = "" } file { print >file }
    $0 == fence { file = sprintf(path, ++count) }' "$sandbox/clone/docs/applications.md"
}

# gives_an_id COMMAND...: it prints an ID of now and of the pool, and that ID's shard.
gives_an_id() {
  local output
  output=$(DATABASE_URL="postgresql://shop@${work//\//%2F}:5440/postgres" "$@")
  [[ $output =~ ^([0-9]+)\ (1[0-9]{3})$ && $(psql -XAt -p 5440 -c "SELECT shard = ${BASH_REMATCH[2]}
    AND created_at BETWEEN now() - interval '5 min' AND now() FROM snowflake_decode(${BASH_REMATCH[1]})") == t ]] ||
    die "$* printed $output"
}

quietly with_ccache make -C "$sandbox/clone" -j2 install WITH_ETCD=no "${make_flags[@]}"
start_server clients 5440
examples sql "$shop/%d.sql"
quietly psql -X -p 5440 -v ON_ERROR_STOP=1 -c 'CREATE EXTENSION snowflake' -f "$shop/1.sql"

quietly /usr/bin/python3 -m build --no-isolation --outdir "$shop/dist" "$sandbox/clone/clients/python"
/usr/bin/python3 -m venv --system-site-packages "$shop/venv"
quietly "$shop/venv/bin/pip" install --no-index "$shop"/dist/pg_snowflake-*.whl
examples python "$shop/python/example%d.py"
for example in "$shop"/python/*.py; do gives_an_id "$shop/venv/bin/python" "$example"; done
quietly mypy --strict --python-executable "$shop/venv/bin/python" --cache-dir "$shop/mypy" "$shop/python"
pass "the Python client runs from its wheel, with its types"

npm_install clients/node
ln -s "$source_copy/clients/node/node_modules" "$sandbox/clone/clients/node"
(cd "$sandbox/clone/clients/node" && quietly npm pack --pack-destination "$shop")
(cd "$shop/node" && quietly npm init -y && quietly npm install --no-audit --no-fund "$shop"/pg-snowflake-*.tgz)
examples js "$shop/node/example%d.mjs"
cat >"$shop/node/required.cts" <<'TS'
import { connect, PoolFullError } from 'pg-snowflake';
void connect({ connectionString: process.env.DATABASE_URL }).then(async (ids) => {
  const id: bigint = ids.nextSync();
  if ((await import('pg-snowflake')).PoolFullError === PoolFullError) console.log(`${id} ${ids.decode(id).shard}`);
});
TS
cp "$shop/node/example1.mjs" "$shop/node/typed.mts"
(cd "$shop/node" && quietly "$source_copy/clients/node/node_modules/.bin/tsc" --strict --skipLibCheck \
  --module node16 --target es2022 required.cts typed.mts)
for example in "$shop"/node/*.[cm]js; do gives_an_id node "$example"; done
pass "the Node client runs from its tarball, imported and required, with its types"

cp -r "$archive/clients/node" "$shop/folder"
mkdir "$shop/linked"
cp "$shop/node/example1.mjs" "$shop/linked"
(cd "$shop/linked" && quietly npm init -y && quietly npm install --no-audit --no-fund "$shop/folder")
gives_an_id node "$shop/linked/example1.mjs"
pass "the Node client builds when its folder is installed"

quietly with_ccache cmake -S "$archive/clients/cpp" -B "$shop/library"
quietly with_ccache cmake --build "$shop/library"
quietly cmake --install "$shop/library" --prefix "$shop/prefix"
examples cmake "$shop/cpp/CMakeLists.txt"
examples cpp "$shop/cpp/main.cpp"
quietly cmake -S "$shop/cpp" -B "$shop/program" -DCMAKE_PREFIX_PATH="$shop/prefix"
quietly cmake --build "$shop/program"
gives_an_id "$shop/program/shop"
pass "the C++ client runs from its CMake package"
