# shellcheck shell=bash disable=SC2154 # scripts/torture sets the variables
# The three clients and the server, while they are killed, frozen and forked.
# With --portable, the pool is the portable edition's.
# CI: --faults 12 --ids 1000000
# CI: --portable --faults 12 --ids 1000000
# Release: --faults 200 --ids 250000000 --seconds 3600
# Release: --portable --faults 100 --ids 50000000 --seconds 3600
need_for_tap "$(tap_files_named client_spans)"
npm_install test/clients --omit=dev
with_tap perl "$source_copy/test/torture/client_faults.pl" "$@"
