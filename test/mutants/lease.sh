# shellcheck shell=bash
mutant lease-start simulation 'a duplicate' src/core/registry.cpp \
  'set_free(piece, holder->end_ms)' 'set_free(piece, 0)'
mutant fence simulation 'a duplicate' src/core/registry.cpp \
  'fence_ms = std::max(fence_ms, end_of_all_spans(clock));' ''
mutant fence-gap lease/time_between_a_span_and_a_fence_is_skipped 'has failed' src/core/lease.h \
  'if (fence_ms > current_.end_ms)' 'if (false)'
mutant restored-registry registry '^not ok.*knows that it was restored' src/leases/registry_rows.cpp \
  'history(current_timeline(), writer)) != 0' 'history(current_timeline(), writer)) == 12345'
mutant copied-registry registry '^not ok.*starts from its files' src/leases/registry_rows.cpp \
  '!is_since_start(writer)' false
mutant split-registry registry_failover '^not ok.*no lease is taken' src/leases/registry_client.cpp \
  'can_split && !settings.registry_may_split' false
mutant planted-table registry '^not ok.*planted' src/leases/registry_tables.cpp \
  '!belongs_to_database_owner(table)' false
mutant revoked-span registry/spans_of_a_shard_never_overlap 'the same time' src/core/registry.cpp \
  'successor_start(piece, find_holder(state.holders, piece.holder), clock)' 0
mutant late-request registry/a_late_request_changes_nothing 'has failed' src/core/registry.cpp \
  'known->last_request >= request.number' false
mutant contradicted-clock registry/no_fence_is_set_from_a_contradicted_clock 'has failed' \
  src/core/registry.cpp '!is_borne_out(state, request, clock)' '!is_borne_out(state, request, clock) and false'
mutant etcd-comparison etcd_replies '^not ok.*late write' src/leases/etcd/keys.cpp \
  'transaction.require(kShards, snapshot.runs_revision);' ''
mutant etcd-cluster-id etcd_storage '^not ok.*new cluster token' src/leases/etcd/keys.cpp \
  '(!is_whole || fence.cluster_id != client.cluster_id() || !has_same_members)' '!is_whole'
mutant etcd-authority etcd_security 'timed out waiting for .*reached the registry' src/leases/etcd/http.cpp \
  'curl_easy_setopt(request, CURLOPT_CA_CACHE_TIMEOUT, 0L);' ''
mutant etcd-members etcd_recovery '^not ok.*was behind' src/leases/etcd/keys.cpp \
  ' || !has_same_members' ''
mutant etcd-whole-seconds etcd_replies '^not ok.*whole seconds' src/leases/etcd/client.cpp \
  'most_lag_ms_ = most_ms - date_less_monotonic_ms_;' ''
mutant empty-first-span etcd_replies '^not ok.*time behind the fence' src/leases/worker.cpp \
  'row.end_ms > std::max(row.start_ms, row.fence_ms)' true
