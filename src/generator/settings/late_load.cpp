#include "generator/settings/late_load.h"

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
    const char* text = GetConfigOptionResetString(setting.name);
    setting.text = MemoryContextStrdup(TopMemoryContext, text != nullptr ? text : "");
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

std::optional<Problem> lost_setting_problem() {
  for (const Setting& setting : guarded) {
    // A reload can mend this one.
    if (setting.loss == Loss::invalid &&
        find_setting(setting.name)->reset_source == PGC_S_DEFAULT) {
      return Problem{ERRCODE_INVALID_PARAMETER_VALUE,
                     psprintf("invalid value for %s: \"%s\"", setting.name, setting.text),
                     "Give it a valid value in the server's configuration, and reload."};
    }
    if (setting.loss == Loss::in_parallel) {
      return lost(setting, "The library was first loaded inside a parallel query.",
                  "Connect again, or add snowflake to shared_preload_libraries.");
    }
    if (setting.loss == Loss::overwritten) {
      return lost(
          setting,
          "A value for this role, database or connection hid the server's own, and was then "
          "refused as invalid or not allowed.",
          "Remove that value from the connection's options, or reset it with ALTER ROLE or ALTER "
          "DATABASE, and connect again.");
    }
  }
  return std::nullopt;
}

}  // namespace snowflake
