#include "support/values.h"

#include <array>

#include "core/layout_text.h"

#include "support/problem.h"

namespace snowflake {
namespace {

// Lives as long as the call site, so a scan looks it up once.
TupleDesc row_type(FunctionCallInfo fcinfo) {
  FmgrInfo* const site = fcinfo->flinfo;
  if (site->fn_extra == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(site->fn_mcxt);
    TupleDesc type = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &type) != TYPEFUNC_COMPOSITE) {
      elog(ERROR, "return type must be a row type");
    }
    site->fn_extra = BlessTupleDesc(type);
    MemoryContextSwitchTo(caller);
  }
  return static_cast<TupleDesc>(site->fn_extra);
}

HeapTuple form_tuple(TupleDesc type, Columns columns) {
  std::array<Datum, 16> values{};
  std::array<bool, 16> nulls{};
  if (type->natts != static_cast<int>(columns.size())) fail_not_updated();
  for (int i = 0; i < type->natts; ++i) {
    values[i] = std::data(columns)[i].value_or(0);
    nulls[i] = !std::data(columns)[i].has_value();
  }
  return heap_form_tuple(type, values.data(), nulls.data());
}

}  // namespace

Datum layout_datum(const Layout& layout) {
  return PointerGetDatum(memcpy(palloc(sizeof layout), &layout, sizeof layout));
}

Datum interval_datum(int64_t duration_ms) {
  auto* interval = static_cast<Interval*>(palloc0(sizeof(Interval)));
  interval->time = duration_ms * 1000;
  return IntervalPGetDatum(interval);
}

char* show(std::string_view text) {
  return text.empty() ? pstrdup("") : pnstrdup(text.data(), text.size());
}

char* show_number(int64_t number) { return psprintf("%lld", static_cast<long long>(number)); }

char* show_time(int64_t time_ms) { return pstrdup(timestamptz_to_str(to_timestamp(time_ms))); }

char* show_duration(int64_t duration_ms) {
  const double seconds = static_cast<double>(duration_ms) / 1000;
  if (std::abs(seconds) >= 2 * SECS_PER_DAY) return psprintf("%.1f days", seconds / SECS_PER_DAY);
  return psprintf("%.3f s", seconds);
}

char* show_layout(const Layout& layout) { return pstrdup(format_layout(layout).data()); }

Datum make_row(FunctionCallInfo fcinfo, Columns columns) {
  return HeapTupleGetDatum(form_tuple(row_type(fcinfo), columns));
}

void add_row(FunctionCallInfo fcinfo, Columns columns) {
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  tuplestore_puttuple(result->setResult, form_tuple(result->setDesc, columns));
}

}  // namespace snowflake
