# shellcheck shell=bash
# Runs named steps, one for each core at a time, and tells of all that fail.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/packages.sh
. scripts/lib/packages.sh

export WERROR=1
readonly logs=test-logs/steps
wanted=("$@") started=()

# Whether the command line names the step, or the part of its name before a dash.
is_wanted() {
  local name
  for name in "${wanted[@]}"; do [[ $1 != "$name" && $1 != "$name"-* ]] || return 0; done
  ((${#wanted[@]} == 0))
}

run_step() {
  local status=0 verdict=FAILED TIMEFORMAT='%0R s, of CPU %0U + %0S s'
  { time "${@:2}" >"$logs/$1.log" 2>&1 </dev/null || status=$?; } 2>"$logs/$1.time"
  ((status != 0)) || verdict=ok
  if ((status == UNAVAILABLE)) && is_lenient; then verdict=SKIPPED; fi
  printf '%-8s%-24s%-28s%s\n' "$verdict" "$1" "$(<"$logs/$1.time")" \
    "$(grep -E '^[0-9]+ passed|cannot be installed' "$logs/$1.log" | tail -n 1)" | tee "$logs/$1.result"
}

# step NAME COMMAND...: starts it once a core is free.
step() {
  if [[ ${wanted[0]:-} == --list ]]; then echo "$1: ${*:2}" && return; fi
  is_wanted "$1" || return 0
  while (($(jobs -pr | wc -l) >= cores)); do wait -n || true; done
  started+=("$1")
  mkdir -p "$logs" && rm -f "$logs/$1".*
  run_step "$@" &
}

# torture_steps LABEL: one for each line "# LABEL: ARGUMENT..." in scripts/tortures.
torture_steps() {
  local file name count arguments
  for file in scripts/tortures/*.sh; do
    name=$(basename "$file" .sh) count=0
    while read -ra arguments; do
      step "torture-$name-$((++count))" scripts/torture "--$name" "${arguments[@]}"
    done < <(sed -n "s/^# $1://p" "$file")
  done
}

finish_steps() {
  local name failed=()
  wait
  [[ ${wanted[0]:-} != --list ]] || return 0
  ((${#started[@]} > 0)) || die "no step is called ${wanted[*]}; see --list"
  for name in "${started[@]}"; do
    grep -qsE '^(ok|SKIPPED) ' "$logs/$name.result" && continue
    failed+=("$name")
    printf '\n==> %s failed. The end of %s:\n' "$name" "$logs/$name.log"
    tail -n 150 "$logs/$name.log"
  done
  echo && for name in "${started[@]}"; do cat "$logs/$name.result"; done
  echo "${#started[@]} steps took $((SECONDS / 60)) min $((SECONDS % 60)) s"
  (cd "$logs" && cat "${started[@]/%/.log}") |
    awk '/^[0-9]+ passed, [0-9]+ failed$/ { passed += $1; failed += $3 }
      END { printf "%d passed, %d failed\n", passed, failed }'
  # Some viewers show only the end of the output.
  for name in "${failed[@]}"; do
    grep -E '^not ok|Failed test|timed out|exited with|No plan|FAILED|error' "$logs/$name.log" | tail -n 8 |
      sed "s/^/FAILED  $name: /" || true
  done
  ((${#failed[@]} == 0)) || die "these failed: ${failed[*]}"
}

shopt -s nullglob
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
