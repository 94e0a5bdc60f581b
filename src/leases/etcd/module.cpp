#include "leases/etcd/module.h"

#include "core/registry_arena.h"

#include "leases/etcd/store.h"

namespace snowflake::etcd {
namespace {

constexpr const char* kHistoryWarning =
    "etcd keeps more old revisions than max_revisions, and each renewal adds one until it is full. "
    "Start etcd with --auto-compaction-retention";

// Never destroyed: by the time that a process exits, the TLS library may be gone.
struct Session {
  std::string address;
  Store store;
  HeapArena arena{};
};

template <typename Action>
Outcome guarded(const Caller& caller, Action action) noexcept {
  static Session* session = nullptr;
  static std::array<char, 1024> failure;
  try {
    if (session == nullptr || session->address != caller.address) {
      delete std::exchange(session, nullptr);
      session = new Session{caller.address, {parse_address(caller.address), caller.is_interrupted}};
    }
    session->arena = {};
    return action(session->store, session->arena);
  } catch (const std::exception& error) {
    failure = {};
    std::string_view(error.what()).copy(failure.data(), failure.size() - 1);
    return {failure.data()};
  }
}

Outcome lease(const Caller& caller, const LeaseRequest& request) noexcept {
  return guarded(caller, [&](Store& store, Arena arena) {
    return Outcome{nullptr, store.lease(request, arena),
                   store.keeps_old_revisions() ? kHistoryWarning : ""};
  });
}

Outcome revoke(const Caller& caller, int32_t shard, bool forget_future) noexcept {
  return guarded(caller, [&](Store& store, Arena arena) {
    return Outcome{nullptr, store.revoke(shard, forget_future, caller.period_ms, arena)};
  });
}

Outcome read(const Caller& caller) noexcept {
  return guarded(caller, [](Store& store, Arena /*arena*/) {
    return Outcome{nullptr, {Verdict::decided, store.read()}};
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module snowflake_etcd_module_1{lease, revoke, read};

}  // namespace snowflake::etcd
