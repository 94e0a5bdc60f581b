#include "leases/etcd/keys.h"

#include <algorithm>

namespace snowflake::etcd {
namespace {

constexpr const char* kFence = "fence";
constexpr const char* kShards = "shards";
constexpr const char* kHolders = "holders/";
constexpr const char* kAfterHolders = "holders0";

class Transaction {
 public:
  explicit Transaction(std::string prefix) : prefix_(std::move(prefix)) {}

  void require(const std::string& name, int64_t revision) {
    json_["compare"].push_back(
        {{"key", key(name)}, {"target", "MOD"}, {"result", "EQUAL"}, {"mod_revision", revision}});
  }
  void get(const std::string& name) { add("request_range", {{"key", key(name)}}); }
  void get(const std::string& from, const std::string& to) {
    add("request_range", {{"key", key(from)}, {"range_end", key(to)}});
  }
  void put(const std::string& name, const std::string& value) {
    add("request_put", {{"key", key(name)}, {"value", to_base64(value)}});
  }
  void erase(const std::string& name) { add("request_delete_range", {{"key", key(name)}}); }

  bool is_empty() const { return !json_.contains("success"); }
  const Json& json() const { return json_; }

 private:
  std::string key(const std::string& name) const { return to_base64(prefix_ + name); }
  void add(const char* kind, const Json& request) { json_["success"].push_back({{kind, request}}); }

  std::string prefix_;
  Json json_ = Json::object();
};

bool has_succeeded(const Json& reply) {
  const Json& succeeded = field(reply, "succeeded");
  if (!succeeded.is_null() && !succeeded.is_boolean()) refuse_reply();
  return succeeded == true;
}

void add_key(Snapshot& snapshot, std::string_view name, const Json& pair) {
  const std::string value = from_base64(text_field(pair, "value"));
  const int64_t revision = number_field(pair, "mod_revision");
  if (revision == 0) refuse_reply();
  if (name == kFence) {
    snapshot.fence = read_fence(value);
    snapshot.fence_revision = revision;
  } else if (name == kShards) {
    snapshot.runs = read_runs(value);
    snapshot.runs_revision = revision;
  } else if (name.starts_with(kHolders)) {
    snapshot.holders.push_back(read_holder(name.substr(name.find('/') + 1), value));
    snapshot.holder_revisions[snapshot.holders.back().id] = revision;
  } else {
    refuse_reply();
  }
}

}  // namespace

Snapshot read_keys(Client& client) {
  const std::string& prefix = client.address().prefix;
  Transaction transaction(prefix);
  transaction.get(kFence);
  transaction.get(kShards);
  transaction.get(kHolders, kAfterHolders);
  const Json reply = client.transact(transaction.json());
  const Json& responses = field(reply, "responses");
  if (!has_succeeded(reply) || !responses.is_array() || responses.size() != 3) refuse_reply();

  Snapshot snapshot;
  for (const Json& response : responses) {
    const Json& range = field(response, "response_range");
    const Json& pairs = field(range, "kvs");
    if (std::ssize(pairs) != number_field(range, "count")) refuse_reply();
    for (const Json& pair : pairs) {
      const std::string key = from_base64(text_field(pair, "key"));
      if (!key.starts_with(prefix)) refuse_reply();
      add_key(snapshot, std::string_view(key).substr(prefix.size()), pair);
    }
  }
  if (!is_sound(snapshot.state())) refuse_records();

  const bool is_new =
      snapshot.fence_revision == 0 && snapshot.runs_revision == 0 && snapshot.holders.empty();
  const bool is_whole = snapshot.runs_revision != 0;
  // --force-new-cluster keeps the cluster's id, and drops the members that may have known more.
  snapshot.members = client.members();
  const Fence& fence = snapshot.fence;
  const bool has_same_members = fence.members.empty() || fence.members == snapshot.members;
  snapshot.needs_fence =
      !is_new && (!is_whole || fence.cluster_id != client.cluster_id() || !has_same_members);
  return snapshot;
}

bool write_keys(Client& client, Snapshot& snapshot, const RegistryState& state,
                const HolderId& affected) {
  Transaction transaction(client.address().prefix);
  std::vector<HolderId> written;
  bool writes_runs = snapshot.needs_fence || !std::ranges::equal(state.runs, snapshot.runs);
  for (const Holder& holder : state.holders) {
    const Holder* old = find_holder(snapshot.holders, holder.id);
    if (old != nullptr && *old == holder && holder.id != affected) continue;
    const std::string name = kHolders + to_hex(holder.id);
    transaction.require(name, old == nullptr ? 0 : snapshot.holder_revisions.at(holder.id));
    transaction.put(name, write_holder(holder));
    written.push_back(holder.id);
    // If its key was deleted by hand, another server may be taking its shards at this moment.
    writes_runs |= old == nullptr;
  }
  for (const Holder& old : snapshot.holders) {
    if (find_holder(state.holders, old.id) != nullptr) continue;
    const std::string name = kHolders + to_hex(old.id);
    transaction.require(name, snapshot.holder_revisions.at(old.id));
    transaction.erase(name);
  }
  if (writes_runs) {
    transaction.require(kShards, snapshot.runs_revision);
    transaction.put(kShards, write_runs(state.runs));
  }
  const Fence fence{state.fence_ms, state.needs_fence ? "" : client.cluster_id(), snapshot.members};
  const bool writes_fence =
      (snapshot.fence_revision == 0 ? writes_runs : snapshot.fence.members.empty()) ||
      state.fence_ms != snapshot.fence.fence_ms || state.needs_fence != snapshot.needs_fence;
  if (writes_fence) transaction.put(kFence, write_fence(fence));
  if (transaction.is_empty()) return true;
  transaction.require(kFence, snapshot.fence_revision);
  if (!has_succeeded(client.transact(transaction.json()))) return false;

  for (const HolderId& id : written) snapshot.holder_revisions[id] = client.revision();
  if (writes_runs) snapshot.runs_revision = client.revision();
  if (writes_fence) {
    snapshot.fence_revision = client.revision();
    snapshot.fence = fence;
  }
  snapshot.holders.assign(state.holders.begin(), state.holders.end());
  snapshot.runs.assign(state.runs.begin(), state.runs.end());
  snapshot.needs_fence = state.needs_fence;
  return true;
}

}  // namespace snowflake::etcd
