#include "generator/settings/settings.h"

#include <array>

#include "core/generator.h"
#include "core/scanner.h"

#include "generator/settings/late_load.h"
#include "generator/settings/registry_address.h"
#include "support/clock.h"
#include "support/query.h"

namespace snowflake {

Settings settings;

namespace {

constexpr const char* kShardIdName = "snowflake.shard_id";
constexpr const char* kShardsName = "snowflake.shards";
constexpr int64_t kLookIntervalMs = 100;
constexpr int kHourMs = SECS_PER_HOUR * 1000;

constexpr std::array<config_enum_entry, 4> kPolicies{{
    {"continue", static_cast<int>(RollbackPolicy::keep_going), false},
    {"wait", static_cast<int>(RollbackPolicy::wait), false},
    {"error", static_cast<int>(RollbackPolicy::refuse), false},
    {nullptr, 0, false},
}};

int64_t parse_shard_id(std::string_view text, ShardRange& shards) {
  shards = {0, -1};
  if (text.empty()) return kShardUnset;
  if (same_word(text, "auto")) return kShardAuto;
  if (parse_shard_range(text, shards) != ShardListFault::none) {
    return parse_integer(text) ? kShardOutOfRange : kShardMalformed;
  }
  return shards.first == shards.last ? shards.first : kShardRange;
}

void assign_shard_id(const char* value, void* /*extra*/) {
  settings.shard = parse_shard_id(trim(value), settings.numbered_shards);
}

void assign_shards(const char* value, void* /*extra*/) {
  parse_shard_list(value, settings.owned_shards);
  settings.has_changed = true;
}

template <typename Value>
void note_change(Value /*value*/, void* /*extra*/) {
  settings.has_changed = true;
}

// When snowflake.shards was last read from the files by a statement.
struct {
  TimestampTz reload_time;
  int64_t monotonic_ms;
} last_look;

// The server applies a reload only between statements, but one that is running must stop using a
// shard that is retired. So this takes snowflake.shards alone, if the server would accept the
// files.
void follow_reload() {
  if (!has_unseen_reload()) return;
  settings.has_changed = true;
  for_each_row("SELECT name, setting FROM pg_show_all_file_settings() WHERE applied",
               [](auto column) {
                 if (!same_word(column(1), kShardsName)) return;
                 SetConfigOption(kShardsName, column(2), PGC_SIGHUP, PGC_S_FILE);
               });
  last_look = {PgReloadTime, SystemClock::monotonic_ms()};
}

}  // namespace

void define_settings() {
  settings.is_preloaded = process_shared_preload_libraries_in_progress;
  note_placeholders();
  // The library may be loaded inside a parallel query.
  constexpr int kFlags = GUC_ALLOW_IN_PARALLEL;

  // These two have no check hook. The server would answer a refusal with a warning and another
  // value, and IDs would come from the wrong shard. A bad value fails at use instead.
  DefineCustomStringVariable(
      kShardIdName, "Shard for calls that name none.",
      "A number, a range such as \"8-15\", or \"auto\" under leases or Citus.", &settings.shard_id,
      "", PGC_USERSET, kFlags, nullptr, assign_shard_id, nullptr);
  DefineCustomStringVariable(kShardsName, "Shards that this server may use.",
                             "A list such as \"0-255,1000\". Empty allows any, and \"none\" none.",
                             &settings.shards, "", PGC_SIGHUP, kFlags, nullptr, assign_shards,
                             nullptr);

  DefineCustomEnumVariable("snowflake.on_clock_rollback",
                           "What to do when the clock is behind the IDs already made.", nullptr,
                           &settings.on_clock_rollback, kPolicies[0].val, kPolicies.data(),
                           PGC_SUSET, kFlags, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_clock_wait",
                          "Largest rollback that the \"wait\" policy waits out.", nullptr,
                          &settings.max_clock_wait_ms, 5000, 0, INT_MAX, PGC_SUSET,
                          kFlags | GUC_UNIT_MS, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_clock_jump",
                          "Largest forward step of the clock that is accepted.",
                          "-1 accepts any step.", &settings.max_clock_jump_s, 30 * SECS_PER_DAY, -1,
                          INT_MAX, PGC_SUSET, kFlags | GUC_UNIT_S, nullptr, note_change, nullptr);
  DefineCustomIntVariable("snowflake.max_lead", "How far a burst may run ahead of the clock.",
                          nullptr, &settings.max_lead_ms, 0, 0, kHourMs, PGC_SIGHUP,
                          kFlags | GUC_UNIT_MS, nullptr, note_change, nullptr);

  // Defining a PGC_POSTMASTER setting after startup is fatal.
  DefineCustomStringVariable("snowflake.registry", "Registry that leases shards.",
                             "An etcd:// or etcds:// URL, or a database's connection string.",
                             &settings.registry, "",
                             settings.is_preloaded ? PGC_POSTMASTER : PGC_SIGHUP,
                             kFlags | GUC_SUPERUSER_ONLY, blot_out_password, note_change, nullptr);
  DefineCustomIntVariable("snowflake.lease_period",
                          "How long IDs can be made while the registry is down.", nullptr,
                          &settings.lease_period_ms, 30'000, 1000, kHourMs, PGC_SIGHUP,
                          kFlags | GUC_UNIT_MS, nullptr, note_change, nullptr);
  DefineCustomBoolVariable(
      "snowflake.registry_may_split", "Allows leases from a registry with an asynchronous standby.",
      "If that standby is promoted while its primary is still running, IDs can repeat.",
      &settings.registry_may_split, false, PGC_SIGHUP, kFlags, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("snowflake");
  note_lost_settings();
}

bool is_look_due() {
  return PgReloadTime != last_look.reload_time ||
         SystemClock::monotonic_ms() >= last_look.monotonic_ms + kLookIntervalMs;
}

std::optional<Problem> settle_settings() {
  follow_reload();
  const std::optional<Problem> problem = lost_setting_problem();
  return problem ? problem : address_problem(settings.registry);
}

void apply_reload() {
  if (ConfigReloadPending == 0) return;
  ConfigReloadPending = 0;
  ProcessConfigFile(PGC_SIGHUP);
}

int64_t max_lead_ms() {
  return uses_leases() ? std::min(settings.max_lead_ms, settings.lease_period_ms / 2)
                       : settings.max_lead_ms;
}

}  // namespace snowflake
