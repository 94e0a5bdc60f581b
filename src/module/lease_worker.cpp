#include "module/lease_worker.h"

#include "generator/settings/registry_address.h"
#include "generator/settings/settings.h"
#include "support/libraries.h"

namespace snowflake {

extern "C" PGDLLEXPORT void snowflake_lease_worker(Datum /*argument*/) {
  reinterpret_cast<void (*)()>(
      require_from_library("snowflake_leases", "snowflake_run_lease_worker"))();
}

void register_lease_worker() {
  if (const auto problem = address_problem(settings.registry)) {
    ereport(WARNING, errcode(problem->sqlstate), errmsg_internal("%s", problem->message),
            errdetail("No ID is made until it is corrected."), errhint("%s", problem->hint));
    return;
  }
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = 1;
  strlcpy(worker.bgw_name, "snowflake lease worker", sizeof worker.bgw_name);
  strlcpy(worker.bgw_library_name, "snowflake", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "snowflake_lease_worker", sizeof worker.bgw_function_name);
  RegisterBackgroundWorker(&worker);
}

}  // namespace snowflake
