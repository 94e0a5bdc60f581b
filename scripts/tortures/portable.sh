# shellcheck shell=bash disable=SC2154 # scripts/torture sets the variables
# The portable edition, with 16 clients, rollbacks and cancels.
# CI: --faults 10 --ids 200000 --seed 3
# Release: --faults 200 --ids 20000000 --seconds 3000
build_tests clients
with_tap perl "$source_copy/test/torture/torture.pl" --portable "$@"
