# shellcheck shell=bash
mutant clock-guard clock '^not ok.*jump' src/generator/host.h \
  'max_clock_jump_ms()' -1
mutant clock-file clock '^not ok.*after a backend crash' src/generator/memory/clock_reference.cpp \
  'is_whole && ' 'false && '
mutant clock-at-start clock '^not ok.*preloaded: a short jump' src/module/module.cpp \
  'snowflake::note_clock_at_start()' '{}'
mutant memory-version memory_version '^not ok.*shared memory' src/generator/memory/shared_state.cpp \
  'anchor->version != kStateVersion' false

mutant layout-lock layout '^not ok.*loses the race|timed out waiting until .*pg_locks' src/generator/admin.cpp \
  ' && needs_change(layout, AccessExclusiveLock)' ''
mutant layout-reading layout_record '^not ok' src/generator/catalog/catalog.cpp \
  'if (problem) fail(*problem);' ''
mutant layout-fingerprint layout_record '^not ok.*dropped before' src/generator/admin.cpp \
  'write_sequence(locked, kDumpedLayout, fingerprint(layout));' ''
mutant layout-restored layout_record '^not ok.*not trusted' src/generator/catalog/catalog.cpp \
  'read_horizon(found).dumped_ms != 0' false
mutant layout-owner layout_record '^not ok.*schema_only' src/generator/catalog/catalog.cpp \
  'predates_database_row(found.ignored_record)' false
mutant layout-trust layout_record '^not ok.*planted' src/generator/catalog/records.cpp \
  '!has_privs_of_role(owner, ROLE_PG_DATABASE_OWNER)' false

mutant parallel-load late_load '^not ok.*parallel leader' src/generator/settings/settings.cpp \
  'kFlags = GUC_ALLOW_IN_PARALLEL' 'kFlags = 0'
mutant lost-settings late_load '^not ok.*an option opens no shard' src/generator/settings/settings.cpp \
  'note_lost_settings();' ''
mutant rejected-reload settings '^not ok.*is rejected' src/generator/settings/settings.cpp \
  ' WHERE applied' ''
mutant second-reload settings '^not ok.*second reload|timed? ?out' src/generator/settings/settings.cpp \
  'kLookIntervalMs = 100' 'kLookIntervalMs = 1000000'
mutant registry-password registry_password '^not ok.*shows no password' src/generator/settings/settings.cpp \
  blot_out_password nullptr
mutant discard settings '^not ok.*DISCARD' src/module/utility_hook.cpp \
  'if (forgets_last_id) last_id = kNoId;' ''
