#include "pg/settings/late_load.h"

#include "core/scanner.h"

#include "pg/support/query.h"

namespace snowflake {
namespace {

enum class Loss {
  none,
  invalid,      // the server's own value cannot be read
  overwritten,  // by a value for the role, the database or the connection
  in_parallel,  // early minor releases refuse all values while a parallel query runs
};

struct Setting {
  const char* name;
  GucSource source = PGC_S_DEFAULT;
  GucSource reset_source = PGC_S_DEFAULT;
  const char* text = nullptr;
  Loss loss = Loss::none;
};

std::array<Setting, 8> guarded{{{"snowflake.shard_id"},
                                {"snowflake.shards"},
                                {"snowflake.on_clock_rollback"},
                                {"snowflake.max_clock_wait"},
                                {"snowflake.max_clock_jump"},
                                {"snowflake.max_lead"},
                                {"snowflake.registry"},
                                {"snowflake.lease_period"}}};

// A reload can mend it.
bool is_invalid(const Setting& setting) {
  return setting.loss == Loss::invalid && find_setting(setting.name)->reset_source == PGC_S_DEFAULT;
}

struct Answer {
  bool is_known;
  GucSource source;
  std::array<char, size_t{512} * 1024> text;  // enough to list every shard
};

// Only the postmaster knows its command line, and which reloads it accepted. A new child of it has
// the same values.
bool restore_from_postmaster(const char* name) {
  dsm_segment* segment = dsm_create(sizeof(Answer), 0);
  auto* answer = static_cast<Answer*>(dsm_segment_address(segment));
  answer->is_known = false;

  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  worker.bgw_notify_pid = MyProcPid;
  worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
  strlcpy(worker.bgw_name, "snowflake settings reader", sizeof worker.bgw_name);
  strlcpy(worker.bgw_library_name, "snowflake", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "snowflake_read_setting", sizeof worker.bgw_function_name);
  strlcpy(worker.bgw_extra, name, sizeof worker.bgw_extra);
  BackgroundWorkerHandle* handle = nullptr;
  const bool is_known = RegisterDynamicBackgroundWorker(&worker, &handle) &&
                        WaitForBackgroundWorkerShutdown(handle) == BGWH_STOPPED && answer->is_known;
  if (is_known && answer->source != PGC_S_DEFAULT) {
    SetConfigOption(name, answer->text.data(), PGC_SIGHUP, answer->source);
  }
  dsm_detach(segment);
  return is_known;
}

// As at a login, the source decides which wins, and a value that is not allowed is passed over.
void restore_from_roles(const char* name) {
  const char* query = psprintf(
      "SELECT setdatabase <> 0, setrole <> 0, option_name, option_value "
      "FROM pg_db_role_setting, pg_options_to_table(setconfig) "
      "WHERE setdatabase IN (0, %u) AND setrole IN (0, %u)",
      MyDatabaseId, GetAuthenticatedUserId());
  for_each_row(query, [&](auto column) {
    if (!same_word(column(3), name)) return;
    const bool for_role = *column(2) == 't';
    const GucSource source = *column(1) == 't' ? (for_role ? PGC_S_DATABASE_USER : PGC_S_DATABASE)
                                               : (for_role ? PGC_S_USER : PGC_S_GLOBAL);
    (void)set_config_option(name, column(4), PGC_SUSET, source, GUC_ACTION_SET, true, DEBUG1,
                            false);
  });
}

Problem lost(const Setting& setting, const char* cause, const char* hint) {
  return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("the value of %s was lost when the library was loaded", setting.name), hint,
          cause};
}

}  // namespace

void note_placeholders() {
  for (Setting& setting : guarded) {
    const config_generic* placeholder = find_setting(setting.name);
    if (placeholder == nullptr) continue;
    setting.source = placeholder->source;
    setting.reset_source = placeholder->reset_source;
    if (const char* text = reinterpret_cast<const config_string*>(placeholder)->reset_val) {
      setting.text = MemoryContextStrdup(TopMemoryContext, text);
    }
  }
}

void note_lost_settings() {
  for (Setting& setting : guarded) {
    const config_generic* defined = find_setting(setting.name);
    if (GUC_ALLOW_IN_PARALLEL == 0 && IsInParallelMode() && defined->source != setting.source) {
      setting.loss = Loss::in_parallel;
    } else if (defined->reset_source != setting.reset_source) {
      setting.loss = setting.reset_source <= PGC_S_ARGV ? Loss::invalid : Loss::overwritten;
    }
  }
}

std::optional<Problem> recover_lost_settings() {
  for (Setting& setting : guarded) {
    if (is_invalid(setting)) {
      return Problem{ERRCODE_INVALID_PARAMETER_VALUE,
                     psprintf("invalid value for %s: \"%s\"", setting.name, setting.text),
                     "Give it a valid value in the server's configuration, and reload."};
    }
    if (setting.loss == Loss::in_parallel) {
      return lost(setting, "The library was first loaded inside a parallel query.",
                  "Connect again, or add snowflake to shared_preload_libraries.");
    }
    if (setting.loss != Loss::overwritten) continue;
    if (!restore_from_postmaster(setting.name)) {
      return lost(setting,
                  "A value for this role, database or connection was refused. The server's own is "
                  "invalid, or max_worker_processes leaves no room to read it.",
                  "Take the refused value away, and connect again.");
    }
    restore_from_roles(setting.name);
    setting.loss = Loss::none;
  }
  return std::nullopt;
}

extern "C" PGDLLEXPORT void snowflake_read_setting(Datum handle) {
  BackgroundWorkerUnblockSignals();
  dsm_segment* segment = dsm_attach(DatumGetUInt32(handle));
  if (segment == nullptr) return;  // the asker was cancelled
  auto* answer = static_cast<Answer*>(dsm_segment_address(segment));
  for (const Setting& setting : guarded) {
    if (strcmp(setting.name, MyBgworkerEntry->bgw_extra) != 0 || is_invalid(setting)) continue;
    answer->source = find_setting(setting.name)->source;
    answer->is_known = strlcpy(answer->text.data(), GetConfigOption(setting.name, false, false),
                               answer->text.size()) < answer->text.size();
  }
}

}  // namespace snowflake
