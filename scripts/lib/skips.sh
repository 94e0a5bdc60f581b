# shellcheck shell=bash disable=SC2154 # it shares its variables with sandbox.sh
# When a file of test/t may skip itself. Any other skip is a failure.

# is_expected_skip REASON
is_expected_skip() {
  case $1 in
    'Citus is not installed' | 'pg_tle is not installed'*) ;; # neither Debian nor conda-forge has them
    'pg_cron is not installed'* | *' has no plpgsql_check') [[ $pg_config != /usr/lib/postgresql/* ]] ;;
    'it takes micromamba'*) is_lenient && ! command -v micromamba >/dev/null ;;
    'release '*' cannot be built here') ! release_compiles "${1//[^0-9.]/}" || is_lenient ;;
    *) [[ $1 =~ (PostgreSQL|version)\ ([0-9]+)$ ]] && (($(major_of "$pg_config") < BASH_REMATCH[2])) ;;
  esac
}

# Turns each unexpected skip in prove's output into a failed test.
judge_skips() {
  local line
  while IFS= read -r line; do
    if [[ $line == *'. skipped: '* ]] && ! is_expected_skip "${line#*. skipped: }"; then
      line="not ok - scripts/lib/skips.sh does not expect this: ${line/. skipped: / }"
    fi
    printf '%s\n' "$line"
  done
}
