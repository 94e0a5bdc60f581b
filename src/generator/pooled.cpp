#include "generator/pooled.h"

#include "generator/catalog/catalog.h"
#include "generator/memory/shared_state.h"
#include "generator/settings/settings.h"
#include "support/query.h"
#include "support/values.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_db_role_setting.h"
#include "commands/dbcommands.h"
#include "utils/array.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

// The latest rows, as the caller's snapshot may be older than a pool.
void for_each_latest(Relation table, auto action) {
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  SysScanDesc scan = systable_beginscan(table, InvalidOid, false, snapshot, 0, nullptr);
  while (HeapTuple row = systable_getnext(scan)) {
    action([&](int column) {
      bool is_null = false;
      const Datum value = heap_getattr(row, column, RelationGetDescr(table), &is_null);
      return is_null ? Datum{0} : value;
    });
  }
  systable_endscan(scan);
  UnregisterSnapshot(snapshot);
  table_close(table, AccessShareLock);
}

// These are in a catalog that all databases share. The action gets what follows the prefix.
void for_each_setting(std::string_view prefix, auto action) {
  for_each_latest(table_open(DbRoleSettingRelationId, AccessShareLock), [&](auto column) {
    const Datum list = column(Anum_pg_db_role_setting_setconfig);
    if (column(Anum_pg_db_role_setting_setrole) != 0 || list == 0) return;
    ArrayIterator items = array_create_iterator(DatumGetArrayTypeP(list), 0, nullptr);
    Datum item = 0;
    for (bool is_null = false; array_iterate(items, &item, &is_null);) {
      const std::string_view setting = is_null ? "" : TextDatumGetCString(item);
      if (!setting.starts_with(prefix) || setting == prefix) continue;
      action(DatumGetObjectId(column(Anum_pg_db_role_setting_setdatabase)),
             setting.substr(prefix.size()));
    }
  });
}

ShardSet shards_of(std::string_view list) {
  ShardSet shards;
  parse_shard_list(list, shards);
  return shards;
}

// A database's setting survives a restart, and goes when the database does.
void for_each_pool(auto action) {
  for_each_setting("snowflake_pool.shards=",
                   [&](Oid database, std::string_view list) { action(database, shards_of(list)); });
}

// src/pool/extension.sql writes these, and says what they hold.
struct Note {
  Oid database;
  const char* text;
  ShardSet pooled;
  ShardSet removed;
  int64_t removed_end_ms;
};

void for_each_note(auto action) {
  for_each_setting("snowflake_pool.note_", [&](Oid /*database*/, std::string_view rest) {
    const auto take = [&](char end) {
      const std::string_view field = rest.substr(0, rest.find(end));
      rest.remove_prefix(std::min(field.size() + 1, rest.size()));
      return field;
    };
    const Oid database = atooid(show(take('=')));
    const char* text = show(rest);
    const ShardSet pooled = shards_of(take(' '));
    take(' ');
    const ShardSet removed = shards_of(take(' '));
    action(Note{database, text, pooled, removed, strtoll(show(rest), nullptr, 10)});
  });
}

void raise_word(int32_t number, int64_t end_ms) {
  end_ms = std::clamp<int64_t>(end_ms, 0, Word::kEndMs - 1);
  Shard& shard = shared_state().shards[number];
  for (Word word{shard.word}; word.time_ms() < end_ms;) {
    if (shard.advance(word, Word::of(end_ms, 0), 0)) break;
  }
}

// Whether the database still answers for its note. One with an empty pool has no setting.
bool is_kept(const Note& note) {
  bool has_pool = false;
  for_each_pool([&](Oid database, const ShardSet&) { has_pool |= database == note.database; });
  return has_pool || (note.pooled.none() && get_database_name(note.database) != nullptr);
}

Oid spans_table() {
  return get_relname_relid("pool_spans", get_namespace_oid(kInternalSchema, true));
}

// Before 1.2 was installed, anyone may have made a table of that name.
Relation open_spans() {
  Relation table = try_relation_open(spans_table(), AccessShareLock);
  if (table == nullptr) return nullptr;
  TupleDesc type = RelationGetDescr(table);
  if (table->rd_rel->relkind == RELKIND_RELATION && superuser_arg(table->rd_rel->relowner) &&
      type->natts >= 3 && TupleDescAttr(type, 2)->atttypid == INT8OID) {
    return table;
  }
  relation_close(table, AccessShareLock);
  return nullptr;
}

void notice_pool_change(Datum /*argument*/, Oid relation) {
  if (relation == DbRoleSettingRelationId || relation == InvalidOid) ++catalog_cache.invalidations;
}

}  // namespace

void keep_off_pools(ShardSet& usable) {
  static bool is_listening = false;
  if (!is_listening) CacheRegisterRelcacheCallback(notice_pool_change, 0);
  is_listening = true;

  for_each_pool([&](Oid /*database*/, const ShardSet& shards) { usable &= ~shards; });
  for_each_note([&](const Note& note) {
    usable &= ~note.pooled;
    for (int32_t number = 0; number < kMaxShards; ++number) {
      if (note.removed[number]) raise_word(number, note.removed_end_ms);
    }
  });
  // A restore brings the table without the setting.
  Relation spans = open_spans();
  if (spans == nullptr) return;
  for_each_latest(spans, [&](auto column) {
    const int32_t number = DatumGetInt32(column(1));
    if (number < 0 || number >= kMaxShards) return;
    if (DatumGetBool(column(2))) {
      usable.reset(number);
    } else {
      raise_word(number, DatumGetInt64(column(3)));
    }
  });
}

void keep_off_other_pools(ShardSet& usable) {
  for_each_pool([&](Oid database, const ShardSet& shards) {
    if (database != MyDatabaseId) usable &= ~shards;
  });
}

std::optional<Problem> other_pool_problem(const ShardSet& shards) {
  std::optional<Problem> problem;
  for_each_pool([&](Oid database, const ShardSet& pooled) {
    const ShardSet both = shards & pooled;
    if (database == MyDatabaseId || both.none()) return;
    int64_t first = 0;
    while (!both[first]) ++first;
    const char* name = database == InvalidOid ? nullptr : get_database_name(database);
    problem = {kShardNotOwned,
               psprintf("shard %s is in the pool of database \"%s\"", show_number(first),
                        name != nullptr ? name : ""),
               "Use other shards, or take these out with snowflake_set_pool() in that database.",
               "The databases of a server share its shards."};
  });
  return problem;
}

Problem shard_is_pooled(int64_t shard) {
  bool is_abandoned = false;
  for_each_note([&](const Note& note) { is_abandoned |= note.pooled[shard] && !is_kept(note); });
  settings.has_changed = true;  // no message tells of a database that is dropped
  if (is_abandoned) {
    return {kShardNotOwned, psprintf("shard %s is in a pool that was dropped", show_number(shard)),
            "Use another shard, or call snowflake_set_pool() in any database, which frees it.",
            "The pool was not emptied first, so the end of its last span is not known."};
  }
  return other_pool_problem(ShardSet{}.set(shard))
      .value_or(Problem{kShardNotOwned, psprintf("shard %s is in the pool", show_number(shard)),
                        "Use another shard, or take this one out with snowflake_set_pool().",
                        "Only applications make IDs on the pool's shards."});
}

Datum pool_notes() {
  ArrayBuildState* lines = initArrayResult(TEXTOID, CurrentMemoryContext, false);
  for_each_note([&](const Note& note) {
    const char* line = psprintf("%u %c %s", note.database, is_kept(note) ? 't' : 'f', note.text);
    accumArrayResult(lines, CStringGetTextDatum(line), false, TEXTOID, CurrentMemoryContext);
  });
  return makeArrayResult(lines, CurrentMemoryContext);
}

void advance_pool(int64_t time_ms) {
  Relation spans = open_spans();
  if (spans == nullptr) return;
  relation_close(spans, AccessShareLock);
  run_as_superuser(
      psprintf("SELECT snowflake_internal.pool_advance(%s::bigint)", show_number(time_ms)));
}

}  // namespace snowflake
