// The arguments that the pure functions have in common.
#pragma once

#include "pg/generator/refusals.h"
#include "pg/support/catalog.h"
#include "pg/support/values.h"

namespace snowflake {

// Each pure function is declared twice, with and without a last argument for the layout.
inline const Layout& layout_or_current(FunctionCallInfo fcinfo, int n) {
  return PG_NARGS() > n ? layout_arg(fcinfo, n) : catalog().layout;
}

inline int64_t id_arg(FunctionCallInfo fcinfo, int n, const Layout& layout) {
  const int64_t id = PG_GETARG_INT64(n);
  if (!layout.holds(id)) fail(id_out_of_range(id, layout.last_id()));
  return id;
}

}  // namespace snowflake
