#include "support/shard_sets.h"

#include "support/values.h"

namespace snowflake {

std::span<const ShardRange> to_ranges(const ShardSet& shards) {
  StringInfoData ranges;
  initStringInfo(&ranges);
  for (auto range = next_range(shards, 0); range; range = next_range(shards, range->last + 1)) {
    appendBinaryStringInfo(&ranges, reinterpret_cast<const char*>(&*range), sizeof *range);
  }
  return {reinterpret_cast<const ShardRange*>(ranges.data), ranges.len / sizeof(ShardRange)};
}

const char* multirange_text(std::span<const ShardRange> ranges) {
  StringInfoData text;
  initStringInfo(&text);
  for (const auto [first, last] : ranges) {
    appendStringInfo(&text, "%s[%d,%d]", text.len > 0 ? "," : "", first, last);
  }
  return psprintf("{%s}", text.data);
}

Datum shard_set_datum(const ShardSet& shards) {
  return OidInputFunctionCall(F_MULTIRANGE_IN, pstrdup(multirange_text(to_ranges(shards))),
                              INT4MULTIRANGEOID, -1);
}

const char* describe_fault(const ShardListResult& list) {
  const char* item = show(list.culprit);
  switch (list.fault) {
    case ShardListFault::missing_item:
      return "A comma has no shard beside it.";
    case ShardListFault::out_of_range:
      return psprintf("\"%s\" is not within 0 to %s.", item, show_number(kMaxShards - 1));
    case ShardListFault::reversed_range:
      return psprintf("The range \"%s\" ends before it starts.", item);
    default:
      return psprintf("\"%s\" is neither a number nor a range.", item);
  }
}

}  // namespace snowflake
