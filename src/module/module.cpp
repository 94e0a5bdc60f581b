#include "generator/memory/clock_reference.h"
#include "generator/settings/settings.h"
#include "ids/planner/hooks.h"
#include "module/lease_worker.h"
#include "module/utility_hook.h"

#include "support/server.h"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {  // NOLINT(bugprone-reserved-identifier): the server's name
  snowflake::install_planner_hooks();
  snowflake::define_settings();
  snowflake::install_utility_hook();
  if (snowflake::settings.is_preloaded) snowflake::note_clock_at_start();
  if (snowflake::settings.is_preloaded && snowflake::uses_leases()) {
    snowflake::register_lease_worker();
  }
}
}
