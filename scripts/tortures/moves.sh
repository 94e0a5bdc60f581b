# shellcheck shell=bash disable=SC2154 # scripts/torture sets the variables
# Shards move among three servers under writers, through cancels, kills, promotions and cut links.
# CI: --faults 10 --seed 1
# Release: --faults 200 --seconds 3600
with_tap perl "$source_copy/test/torture/move_faults.pl" "$@"
