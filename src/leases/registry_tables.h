// The three tables of a registry. They are not members of the extension, so that a database which
// is no registry has none, and they belong to the database's owner, who can then restore them.
//
// They are read and written as the server does its catalogs, by OID and without SQL. So no trigger,
// rule or policy that their owner adds is ever run with a caller's rights.
#pragma once

#include "support/server.h"

namespace snowflake {

using Row = std::array<Datum, 6>;

// Its first column is its key.
struct RegistryTable {
  Relation relation;
  RegProcedure key_equals;

  // Scans all rows, or the one with that key.
  SysScanDesc scan(Snapshot snapshot, std::optional<Datum> key = {}) const;
  // Unset at the end, which ends the scan.
  std::optional<Row> next(SysScanDesc scan, TransactionId* writer = nullptr) const;

  void insert(Row row) const;
  void put(Snapshot snapshot, Row row) const;  // in place of the one with its key, if any
  void remove(Snapshot snapshot, Datum key) const;
};

struct RegistryTables {
  RegistryTable holders;
  RegistryTable shards;
  RegistryTable fence;

  void close() const;  // keeps the locks
};

// Unset if this database is no registry.
std::optional<RegistryTables> open_registry_tables(Oid schema, LOCKMODE mode);

RegistryTables create_registry_tables(Oid schema);

[[noreturn]] void refuse_damaged_registry(const char* detail);

}  // namespace snowflake
