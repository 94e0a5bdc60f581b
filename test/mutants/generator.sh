# shellcheck shell=bash
mutant horizon crash '^not ok.*kill -9' src/core/window.h \
  'claim.time_ms >= renew_ms_' false
mutant flush crash '^not ok.*kill -9' src/generator/durability.cpp \
  'namespace snowflake {' $'#define XLogFlush(x)\n#define XLogNeedsFlush(x) false\nnamespace snowflake {'
mutant floor crash '^not ok.*kill -9' src/core/horizon.h \
  'floor_ms = std::max(floor_ms, stored.' '(void)std::max(floor_ms, stored.'
mutant second-sequence dump '^not ok.*does not lower' src/generator/catalog/catalog.cpp \
  '"horizon",' '"dumped_horizon",'
mutant standby-wait replication 'timed out waiting until a backend waits' src/generator/durability.cpp \
  'confirmed >= lsn' true
mutant standby-names replication 'timed out waiting until a backend waits' src/generator/durability.cpp \
  'are_sync_standbys_defined()' "are_sync_standbys_defined() && SyncRepStandbyNames[0] != '\\0'"
mutant lease-end simulation 'a duplicate' src/core/window.h \
  'config_.rules.lease_end_ms = span.end_ms;' ''
mutant simulated-floor simulation 'a duplicate|an inversion' src/core/horizon.h \
  'if (stored.live_ms != written_ms)' 'if (false)'
mutant generation simulation 'given back|a duplicate' src/core/window.h \
  'if (is_revoked()) return again;' ''
mutant quick-generation simulation 'below an advance|given back' src/core/window.h \
  'is_revoked() ? kNoId : id' id
mutant durable-first simulation 'above the horizon on disk' src/core/window.h \
  'known.is_intact && host.is_durable(known.lsn)' known.is_intact
mutant old-dump-grants sequences '^not ok.*values that a dump could have' src/generator/catalog/stored.cpp \
  'return is_in_doubt ||' 'return (is_in_doubt && false) ||'
mutant old-dump-values sequences 'behind the restored horizon|^not ok.*2059' src/generator/catalog/stored.cpp \
  'dump.fingerprint > kLargestFingerprint' false
mutant high-bits sequences '^not ok.*(margin|after it|every sequence)|record is lost' src/generator/catalog/stored.cpp \
  'return role <= kDumpedHorizon ? kHorizonShift : kFingerprintShift;' 'return 0;'
mutant restored-hour sequences '^not ok.*29 days ahead' src/generator/horizon.cpp \
  'std::min(max_clock_jump_ms(), kMaxAdvanceMs)' 'max_clock_jump_ms()'
mutant stored-keys sequences '^not ok.*above the stored keys' src/generator/generate.cpp \
  'start_above_stored_keys();' ''
mutant other-names rights '^\+id\(1\)\|ACCEPTED' src/generator/rights.cpp \
  'generator == InvalidOid' true
mutant range-same-tick simulation 'an inversion across the range' src/core/generator.h \
  'if (next.time_ms != claim.time_ms) return false;' ''
mutant range-first-shard simulation 'an inversion across the range' src/core/window.h \
  'Word{shared_->shards[shards.first].word}.time_ms() != tick_.start_ms' false
mutant range-policy ranges '^not ok.*under the policy error' src/core/generator.h \
  'if (claim.behind_ms > 0) claim = detail::meet_rollback(shard, rules, claim, false, clock);' ''
mutant range-leases ranges '^not ok.*one shard of the range' src/core/window.h \
  'config_.is_leased && number <= shards.last' 'config_.is_leased && number == shards.first'
