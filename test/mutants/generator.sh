# shellcheck shell=bash
mutant horizon crash '^not ok.*kill -9' src/pg/generator/generate.cpp \
  'claim.time_ms >= window.renew_ms' false
mutant flush crash '^not ok.*kill -9' src/pg/generator/durability.cpp \
  'namespace snowflake {' $'#define XLogFlush(x)\n#define XLogNeedsFlush(x) false\nnamespace snowflake {'
mutant floor crash '^not ok.*kill -9' src/core/horizon.h \
  'floor_ms = std::max(floor_ms, stored.' '(void)std::max(floor_ms, stored.'
mutant second-sequence dump '^not ok.*does not lower' src/pg/support/catalog.cpp \
  '"snowflake_horizon"' '"snowflake_dumped_horizon"'
mutant standby-wait replication 'timed out waiting until a backend waits' src/pg/generator/durability.cpp \
  'confirmed >= lsn' true
mutant clock-guard clock '^not ok.*a jump' src/pg/generator/window.cpp \
  'guard.limit_ms(now, known_ms, max_clock_jump_ms())' INT64_MAX
mutant layout-lock layout '^not ok.*loses the race|timed out waiting until .*pg_locks' src/pg/generator/admin.cpp \
  ' && needs_change(layout, AccessExclusiveLock)' ''
mutant lease-end leases '^not ok.*far ahead' src/pg/generator/window.cpp \
  'rules.lease_end_ms = span.end_ms;' ''
mutant simulated-floor simulation 'a duplicate|an inversion' src/core/horizon.h \
  'if (stored.live_ms != written_ms)' 'if (false)'
