// Running SQL of our own.
#pragma once

#include "support/server.h"

namespace snowflake {

// The extension's objects are written on behalf of roles that have no rights on them. An error
// restores the role by itself.
void as_superuser(auto action) {
  Oid role = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&role, &context);
  SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context | SECURITY_LOCAL_USERID_CHANGE);
  action();
  SetUserIdAndSecContext(role, context);
}

// Runs the SQL as a superuser, with only pg_catalog to find names in. The action gets a function
// from a column's number, from 1, to its text, which lasts as long as the action does.
void for_each_row(const char* sql, auto action) {
  const int settings_level = NewGUCNestLevel();
  for (const auto& [name, value] : {std::array{"search_path", "pg_catalog, pg_temp"},
                                    std::array{"client_min_messages", "warning"}}) {
    (void)set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                            false);
  }
  SPI_connect();
  as_superuser([&] {
    if (SPI_execute(sql, IsInParallelMode(), 0) < 0) elog(ERROR, "could not run \"%s\"", sql);
  });
  const SPITupleTable* table = SPI_tuptable;
  for (uint64 row = 0; table != nullptr && row < table->numvals; ++row) {
    action([&](int column) {
      const char* value = SPI_getvalue(table->vals[row], table->tupdesc, column);
      return value != nullptr ? value : "";
    });
  }
  SPI_finish();
  AtEOXact_GUC(true, settings_level);
}

inline void run_as_superuser(const char* sql) {
  for_each_row(sql, [](auto /*column*/) {});
}

}  // namespace snowflake
