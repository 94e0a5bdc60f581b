// The arguments that the pure functions have in common.
#pragma once

#include "core/scanner.h"

#include "generator/catalog/catalog.h"
#include "generator/refusals.h"
#include "support/values.h"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace snowflake {

// For the core's parsers. They refuse a long text as it is.
inline std::string_view as_utf8(std::string_view text) {
  const bool is_ascii =
      std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; });
  if (is_ascii || text.size() > kMaxTextBytes) return text;
  return pg_server_to_any(show(text), static_cast<int>(text.size()), PG_UTF8);
}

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
