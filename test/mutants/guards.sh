# shellcheck shell=bash
mutant clock-guard clock '^not ok.*jump' src/pg/generator/host.h \
  'max_clock_jump_ms()' -1
mutant clock-file clock '^not ok.*after a backend crash' src/pg/state/clock_reference.cpp \
  'is_whole && ' 'false && '
mutant clock-at-start clock '^not ok.*preloaded: a short jump' src/pg/module/module.cpp \
  'snowflake::note_clock_at_start()' '{}'
mutant memory-version memory_version '^not ok.*shared memory' src/pg/state/shared_state.cpp \
  'anchor->version != kStateVersion' false

mutant layout-lock layout '^not ok.*loses the race|timed out waiting until .*pg_locks' src/pg/functions/admin.cpp \
  ' && needs_change(layout, AccessExclusiveLock)' ''
mutant layout-reading layout_record '^not ok' src/pg/catalog/catalog.cpp \
  'if (problem) fail(*problem);' ''
mutant layout-fingerprint layout_record '^not ok.*dropped before' src/pg/functions/admin.cpp \
  'write_sequence(locked, kDumpedLayout, fingerprint(layout));' ''
mutant layout-restored layout_record '^not ok.*not trusted' src/pg/catalog/catalog.cpp \
  'read_horizon(found).dumped_ms != 0' false
mutant layout-owner layout_record '^not ok.*schema_only' src/pg/catalog/catalog.cpp \
  'predates_database_row(found.ignored_record)' false
mutant layout-trust layout_record '^not ok.*planted' src/pg/catalog/records.cpp \
  '!has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER)' false

mutant parallel-load late_load '^not ok.*parallel leader' src/pg/settings/settings.cpp \
  'kFlags = GUC_ALLOW_IN_PARALLEL' 'kFlags = 0'
mutant lost-settings late_load '^not ok.*an option opens no shard' src/pg/settings/settings.cpp \
  'note_lost_settings();' ''
mutant rejected-reload settings '^not ok.*is rejected' src/pg/settings/settings.cpp \
  ' WHERE applied' ''
mutant second-reload settings '^not ok.*second reload|timed? ?out' src/pg/settings/settings.cpp \
  'kLookIntervalMs = 100' 'kLookIntervalMs = 1000000'
mutant registry-password registry_password '^not ok.*shows no password' src/pg/settings/settings.cpp \
  blot_out_password nullptr
mutant discard settings '^not ok.*DISCARD' src/pg/module/utility_hook.cpp \
  'if (forgets_last_id) last_id = kNoId;' ''
