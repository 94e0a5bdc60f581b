#include "support/shard_sets.h"

#include "support/values.h"

namespace snowflake {

std::span<const ShardRange> to_ranges(const ShardSet& shards) {
  const size_t total = shards.count();
  auto* ranges = static_cast<ShardRange*>(palloc(sizeof(ShardRange) * total));
  size_t count = 0;
  for (size_t shard = 0, seen = 0; seen < total;) {
    while (!shards[shard]) ++shard;
    const size_t first = shard;
    while (shard < shards.size() && shards[shard]) ++shard;
    ranges[count++] = {static_cast<int32_t>(first), static_cast<int32_t>(shard - 1)};
    seen += shard - first;
  }
  return {ranges, count};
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
