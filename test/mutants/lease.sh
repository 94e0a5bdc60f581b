# shellcheck shell=bash
mutant lease-start leases '^not ok.*successor' src/sql/registry.sql \
  'greatest(s.start_ms, silent.end_ms)' s.start_ms
mutant fence lease_faults '^not ok.*may have lost' src/sql/registry.sql \
  'fence := terms.latest_end_ms;' ''
mutant simulated-gap simulation 'a duplicate' src/core/lease.h \
  'if (fence_ms > current_.end_ms)' 'if (false)'
