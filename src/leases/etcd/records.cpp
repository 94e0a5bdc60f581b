#include "leases/etcd/records.h"

#include <charconv>

#include "core/shard_list.h"

#include "leases/etcd/failure.h"
#include "leases/etcd/json.h"

namespace snowflake::etcd {
namespace {

HolderId from_hex(std::string_view text) {
  HolderId id{};
  if (text.empty()) return kNobody;
  if (text.size() != 2 * id.size()) refuse_records();
  for (size_t i = 0; i < id.size(); ++i) {
    const char* digits = &text[2 * i];
    if (std::from_chars(digits, digits + 2, id[i], 16).ptr != digits + 2) refuse_records();
  }
  if (to_hex(id) != text) refuse_records();
  return id;
}

int64_t integer(const Json& value) {
  if (!value.is_number_integer()) refuse_records();
  return value.get<int64_t>();
}

int32_t shard(const Json& value) {
  if (integer(value) < 0 || integer(value) >= kMaxShards) refuse_records();
  return value.get<int32_t>();
}

const std::string& string(const Json& value) {
  if (!value.is_string()) refuse_records();
  return value.get_ref<const std::string&>();
}

Json parse_record(std::string_view text, Json::value_t type) try {
  Json record = parse_json(text);
  if (record.type() != type) refuse_records();
  return record;
} catch (const Failure&) {
  refuse_records();
}

}  // namespace

void refuse_records() {
  throw Failure(
      "the keys under the prefix are damaged, or belong to another program. Check the prefix in "
      "snowflake.registry");
}

std::string to_hex(const HolderId& id) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  if (id == kNobody) return text;
  for (const unsigned char byte : id) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

std::string write_holder(const Holder& holder) {
  return write_json({{"name", holder.name.data()},
                     {"last_request", holder.last_request},
                     {"end_ms", holder.end_ms},
                     {"heard_ms", holder.heard_ms},
                     {"clock_offset_ms", holder.clock_offset_ms}});
}

Holder read_holder(std::string_view hex_id, std::string_view text) {
  const Json record = parse_record(text, Json::value_t::object);
  Holder holder{from_hex(hex_id),
                {},
                integer(field(record, "last_request")),
                integer(field(record, "end_ms")),
                integer(field(record, "heard_ms")),
                integer(field(record, "clock_offset_ms"))};
  const size_t room = holder.name.size() - 1;
  printable(string(field(record, "name")), room).copy(holder.name.data(), room);
  return holder;
}

std::string write_runs(std::span<const ShardRun> runs) {
  Json list = Json::array();
  for (const ShardRun& run : runs) {
    list.push_back(
        {run.shards.first, run.shards.last, to_hex(run.holder), run.start_ms, to_hex(run.revoked)});
  }
  return write_json(list);
}

std::vector<ShardRun> read_runs(std::string_view text) {
  std::vector<ShardRun> runs;
  for (const Json& run : parse_record(text, Json::value_t::array)) {
    if (!run.is_array() || run.size() != 5) refuse_records();
    runs.push_back({{shard(run[0]), shard(run[1])},
                    from_hex(string(run[2])),
                    integer(run[3]),
                    from_hex(string(run[4]))});
  }
  return runs;
}

std::string write_fence(const Fence& fence) {
  return write_json(
      {{"fence_ms", fence.fence_ms}, {"cluster_id", fence.cluster_id}, {"members", fence.members}});
}

Fence read_fence(std::string_view text) {
  const Json record = parse_record(text, Json::value_t::object);
  return {integer(field(record, "fence_ms")), string(field(record, "cluster_id")),
          record.contains("members") ? string(field(record, "members")) : ""};
}

}  // namespace snowflake::etcd
