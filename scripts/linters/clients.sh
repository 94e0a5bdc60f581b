# shellcheck shell=bash disable=SC2154 # scripts/lint sets the variables
# The clients' type checkers, and eslint.
cxx_flags+=(-Iclients/cpp/include)

python_client() {
  need python3-psycopg
  mypy --strict --python-executable /usr/bin/python3 clients/python/pg_snowflake
}

node_client() {
  npm_install clients/node
  (cd clients/node && npx tsc --noEmit)
  clients/node/node_modules/.bin/eslint --config clients/node/eslint.config.mjs "$@"
}

lint '^clients/python/.*\.py$' python_client
lint '^(clients/node|test/clients|bench/clients)/.*\.(m?ts|mjs)$' node_client
