#include "pg/support/settings.h"

#include <array>

#include "core/generator.h"
#include "core/scanner.h"

#include "pg/support/server.h"

namespace snowflake {

Settings settings;

namespace {

constexpr const char* kShardsName = "snowflake.shards";
constexpr int kHourMs = SECS_PER_HOUR * 1000;

constexpr std::array<config_enum_entry, 4> kPolicies{{
    {"continue", static_cast<int>(RollbackPolicy::keep_going), false},
    {"wait", static_cast<int>(RollbackPolicy::wait), false},
    {"error", static_cast<int>(RollbackPolicy::refuse), false},
    {nullptr, 0, false},
}};

int64_t parse_shard_id(std::string_view text) {
  if (text.empty()) return kShardUnset;
  if (same_word(text, "auto")) return kShardAuto;
  const auto shard = parse_integer(text);
  if (!shard) return kShardMalformed;
  return *shard >= 0 && *shard < kMaxShards ? *shard : kShardOutOfRange;
}

void assign_shard_id(const char* value, void* /*extra*/) {
  settings.shard = parse_shard_id(trim(value));
}

void assign_shards(const char* value, void* /*extra*/) {
  parse_shard_list(value, settings.owned_shards);
  settings.has_changed = true;
}

template <typename Value>
void note_change(Value /*value*/, void* /*extra*/) {
  settings.has_changed = true;
}

}  // namespace

void define_settings() {
  settings.is_preloaded = process_shared_preload_libraries_in_progress;
  const bool had_shards = GetConfigOption(kShardsName, true, false) != nullptr;

  // These two have no check hook. The server would answer a refusal with a warning and another
  // value, and IDs would come from the wrong shard. A bad value fails at use instead.
  DefineCustomStringVariable("snowflake.shard_id", "Shard for calls that name none.",
                             "A number, or \"auto\" to lease a free one.", &settings.shard_id, "",
                             PGC_USERSET, 0, nullptr, assign_shard_id, nullptr);
  DefineCustomStringVariable(kShardsName, "Shards that this server may use.",
                             "A list such as \"0-255,1000\". Empty allows any.", &settings.shards,
                             "", PGC_SIGHUP, 0, nullptr, assign_shards, nullptr);

  DefineCustomEnumVariable("snowflake.on_clock_rollback",
                           "What to do when the clock is behind the IDs already made.", nullptr,
                           &settings.on_clock_rollback, kPolicies[0].val, kPolicies.data(),
                           PGC_SUSET, 0, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_clock_wait",
                          "Largest rollback that the \"wait\" policy waits out.", nullptr,
                          &settings.max_clock_wait_ms, 5000, 0, INT_MAX, PGC_SUSET, GUC_UNIT_MS,
                          nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_clock_jump",
                          "Largest forward step of the clock that is believed.", "-1 believes any.",
                          &settings.max_clock_jump_s, 30 * SECS_PER_DAY, -1, INT_MAX, PGC_SUSET,
                          GUC_UNIT_S, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_lead", "How far a burst may run ahead of the clock.",
                          nullptr, &settings.max_lead_ms, 0, 0, kHourMs, PGC_SIGHUP, GUC_UNIT_MS,
                          nullptr, note_change, nullptr);

  // Defining a PGC_POSTMASTER setting after startup is fatal.
  DefineCustomStringVariable(
      "snowflake.registry", "Connection string of the database that leases shards.", nullptr,
      &settings.registry, "", settings.is_preloaded ? PGC_POSTMASTER : PGC_SIGHUP,
      GUC_SUPERUSER_ONLY, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.lease_period", "How long IDs flow while the registry is down.",
                          nullptr, &settings.lease_period_ms, 30'000, 1000, kHourMs, PGC_SIGHUP,
                          GUC_UNIT_MS, nullptr, note_change, nullptr);
  MarkGUCPrefixReserved("snowflake");

  // Before the library loads, a connection option can overwrite the file's list. The server has
  // just thrown that out, and left the default, which allows any shard.
  if (had_shards && !settings.is_preloaded && trim(settings.shards).empty()) {
    read_shards_from_files();
  }
}

void apply_reload() {
  if (ConfigReloadPending == 0) return;
  ConfigReloadPending = 0;
  ProcessConfigFile(PGC_SIGHUP);
}

void read_shards_from_files() {
  ConfigVariable* first = nullptr;
  ConfigVariable* last = nullptr;
  for (const char* file : std::array<const char*, 2>{ConfigFileName, PG_AUTOCONF_FILENAME}) {
    (void)ParseConfigFile(file, false, nullptr, 0, 0, DEBUG2, &first, &last);
  }
  for (const ConfigVariable* line = first; line != nullptr; line = line->next) {
    if (line->name != nullptr && same_word(line->name, kShardsName)) {
      SetConfigOption(kShardsName, line->value, PGC_SIGHUP, PGC_S_FILE);
    }
  }
  FreeConfigVariables(first);
}

int64_t max_lead_ms() {
  return uses_leases() ? std::min(settings.max_lead_ms, settings.lease_period_ms / 2)
                       : settings.max_lead_ms;
}

}  // namespace snowflake
