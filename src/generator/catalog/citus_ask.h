// Running a query on other nodes of a Citus cluster, as a superuser. It commits there by itself.
#pragma once

#include "support/query.h"

namespace snowflake {

// The condition picks rows of pg_dist_node. The action gets the node's name, whether the query ran,
// and its one value or its error.
void ask_nodes(const char* condition, const char* query, auto action) {
  for_each_row(
      psprintf("SELECT nodename || ':' || nodeport, success, result FROM pg_dist_node, "
               "master_run_on_worker(ARRAY[nodename], ARRAY[nodeport], ARRAY[%s::text], false) "
               "WHERE noderole = 'primary' AND isactive AND %s",
               quote_literal_cstr(psprintf("WITH answer AS (%s) TABLE answer", query)), condition),
      [&](auto column) { action(column(1), *column(2) == 't', column(3)); });
}

}  // namespace snowflake
