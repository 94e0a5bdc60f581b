#include "leases/etcd.h"

#include "generator/settings/registry_address.h"
#include "generator/settings/settings.h"
#include "leases/etcd/module.h"
#include "support/libraries.h"

namespace snowflake {
namespace {

bool is_interrupted() { return QueryCancelPending != 0 || ProcDiePending != 0; }

template <typename Call>
etcd::Outcome call_module(Call call) {
  static const etcd::Module* module = nullptr;
  if (module == nullptr) {
    const Lookup found = find_in_library("snowflake_etcd", etcd::kModuleSymbol);
    module = static_cast<etcd::Module*>(found.symbol);
    if (module == nullptr) {
      return {
          psprintf("could not load the module for etcd, which is built only where libcurl and "
                   "nlohmann-json are installed: %s",
                   found.failure)};
    }
  }
  return call(*module, etcd::Caller{settings.registry, settings.lease_period_ms, is_interrupted});
}

Decision or_fail(const etcd::Outcome& outcome) {
  CHECK_FOR_INTERRUPTS();
  if (outcome.failure == nullptr) return outcome.decision;
  // Only some roles may know where the registry is.
  ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("could not use the registry in etcd"),
          superuser() ? errdetail("%s", outcome.failure) : errdetail_log("%s", outcome.failure),
          errhint("Check that etcd is up, and snowflake.registry. The server log has the cause."));
  pg_unreachable();
}

}  // namespace

bool uses_etcd() { return is_etcd_url(settings.registry); }

Reply ask_etcd(const LeaseRequest& request) {
  const etcd::Outcome outcome =
      call_module([&](const auto& module, auto caller) { return module.lease(caller, request); });
  return {outcome.failure, outcome.decision.rows, outcome.warning};
}

Decision revoke_in_etcd(int32_t shard, bool forget_future) {
  return or_fail(call_module([&](const auto& module, auto caller) {
    return module.revoke(caller, shard, forget_future);
  }));
}

RegistryState leases_in_etcd() {
  return or_fail(call_module([](const auto& module, auto caller) { return module.read(caller); }))
      .state;
}

}  // namespace snowflake
