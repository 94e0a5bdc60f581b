#include "generator/pooled.h"

#include "generator/catalog/catalog.h"
#include "generator/memory/shared_state.h"
#include "generator/pool_catalog.h"
#include "generator/settings/settings.h"
#include "support/query.h"
#include "support/values.h"

extern "C" {
#include "catalog/pg_db_role_setting.h"
#include "commands/dbcommands.h"
}

namespace snowflake {
namespace {

void raise_word(int32_t number, int64_t end_ms) {
  end_ms = std::clamp<int64_t>(end_ms, 0, Word::kEndMs - 1);
  Shard& shard = shared_state().shards[number];
  for (Word word{shard.word}; word.time_ms() < end_ms;) {
    if (shard.advance(word, Word::of(end_ms, 0), 0)) break;
  }
}

void keep_off(const PoolShards& shards, ShardSet& usable) {
  usable &= ~shards.pooled;
  if (shards.removed.none()) return;
  for (int32_t number = 0; number < kMaxShards; ++number) {
    if (shards.removed[number]) raise_word(number, shards.removed_end_ms);
  }
}

bool is_other_list(const PoolSetting& setting) {
  return !setting.is_note && setting.database != MyDatabaseId;
}

void notice_pool_change(Datum /*argument*/, Oid relation) {
  if (relation == DbRoleSettingRelationId || relation == InvalidOid) ++catalog_cache.invalidations;
}

}  // namespace

void keep_off_pools(ShardSet& usable) {
  static bool is_listening = false;
  if (!is_listening) CacheRegisterRelcacheCallback(notice_pool_change, 0);
  is_listening = true;

  for (const PoolSetting& setting : pool_settings()) keep_off(setting.shards(), usable);
  if (has_pool_tables()) keep_off(stored_pool(), usable);
}

void keep_off_other_pools(ShardSet& usable) {
  for (const PoolSetting& setting : pool_settings()) {
    if (is_other_list(setting)) usable &= ~setting.shards().pooled;
  }
}

std::optional<Problem> other_pool_problem(const ShardSet& shards) {
  for (const PoolSetting& setting : pool_settings()) {
    const ShardSet both = shards & setting.shards().pooled;
    if (!is_other_list(setting) || both.none()) continue;
    int64_t first = 0;
    while (!both[first]) ++first;
    const char* name = get_database_name(setting.database);
    return Problem{
        kShardNotOwned,
        psprintf("shard %s is in the pool of database \"%s\"", show_number(first),
                 name != nullptr ? name : ""),
        "Use other shards, or take these out with snowflake_set_pool() in that database.",
        "The databases of a server share its shards."};
  }
  return std::nullopt;
}

Problem shard_is_pooled(int64_t shard) {
  settings.has_changed = true;  // no message tells of a database that is dropped
  for (const PoolSetting& note : pool_settings()) {
    if (!note.is_note || !has_shard(note.shards().pooled, shard) || is_kept(note)) continue;
    return {kShardNotOwned, psprintf("shard %s is in a pool that was dropped", show_number(shard)),
            "Use another shard, or call snowflake_set_pool() in any database, which frees it.",
            "The pool was not emptied first, so the end of its last span is not known."};
  }
  return other_pool_problem(ShardSet{}.set(shard))
      .value_or(Problem{kShardNotOwned, psprintf("shard %s is in the pool", show_number(shard)),
                        "Use another shard, or take this one out with snowflake_set_pool().",
                        "Only applications make IDs on the pool's shards."});
}

void advance_pool(int64_t time_ms) {
  if (!has_pool_tables()) return;
  run_as_superuser(
      psprintf("SELECT snowflake_internal.pool_advance(%s::bigint)", show_number(time_ms)));
}

}  // namespace snowflake
