// Reading a system catalog.
#pragma once

#include "support/server.h"

namespace snowflake {

struct Match {
  AttrNumber column;
  Datum value;
  RegProcedure equals = F_OIDEQ;
};

// Calls the action with each row that has these values, which are those of the index's first one or
// two columns. With no index it reads the whole catalog, and with no snapshot the latest rows.
void for_each_match(Oid catalog, Oid index, std::initializer_list<Match> matches, auto action,
                    Snapshot snapshot = nullptr) {
  std::array<ScanKeyData, 2> keys{};
  int count = 0;
  for (const Match& match : matches) {
    ScanKeyInit(&keys[count++], match.column, BTEqualStrategyNumber, match.equals, match.value);
  }
  Relation rows = table_open(catalog, AccessShareLock);
  SysScanDesc scan =
      systable_beginscan(rows, index, index != InvalidOid, snapshot, count, keys.data());
  while (HeapTuple row = systable_getnext(scan)) action(row);
  systable_endscan(scan);
  table_close(rows, AccessShareLock);
}

}  // namespace snowflake
