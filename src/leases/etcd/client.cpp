#include "leases/etcd/client.h"

#include <chrono>
#include <fstream>
#include <set>

#include "core/scanner.h"

#include "leases/etcd/failure.h"

namespace snowflake::etcd {
namespace {

constexpr long kOk = 200;

// The gateway's errors are JSON. Those of a proxy, or of its check of certificates, are text.
std::string error_in(const Response& response) {
  const std::string_view body = std::string_view(response.body).substr(0, 4096);
  const Json error = Json::parse(body, nullptr, false);
  const bool has_message = error.is_object() && field(error, "message").is_string();
  return printable(has_message ? text_field(error, "message") : body, 200);
}

// The token has expired, is from before a restart or a change of roles, or is now required.
bool needs_new_token(const Response& response) {
  if (response.status == kOk) return false;
  const std::string error = error_in(response);
  return response.status == 401 || error.ends_with("invalid auth token") ||
         error.ends_with("revision of auth store is old") || error.ends_with("user name is empty");
}

Json reply_in(const Response& response) {
  if (response.status == kOk) return parse_json(response.body);
  throw Failure(error_in(response) + " (HTTP " + std::to_string(response.status) + ")");
}

// What etcd says when its gateway is not set up gives no clue to that.
const char* gateway_hint(std::string_view cause) {
  const auto has = [&](const char* text) { return cause.find(text) != std::string_view::npos; };
  if (has("(HTTP 404)")) {
    return ". Turn etcd's JSON gateway on: its --config-file needs enable-grpc-gateway: true";
  }
  if (has("HTTP/0.9")) {
    return ". This port has no JSON gateway: use one of etcd's --listen-client-http-urls";
  }
  // The gateway's own connection ends with "bad certificate", or with no reason at all.
  if (has("https://") && has("(HTTP 503)") && !has("etcdserver: ")) {
    return ". If that lasts, give etcd's own certificate the extended key usage clientAuth: its "
           "JSON gateway logs in with it";
  }
  return "";
}

// Read at each login, so that the password can be changed with no restart.
std::string read_password(const std::string& file) {
  std::array<char, 1024> line{};
  if (!std::ifstream(file).getline(line.data(), line.size())) {
    throw Failure("could not read a line from the password_file");
  }
  const std::string_view password = line.data();
  return std::string(password.substr(0, password.find('\r')));
}

}  // namespace

int64_t monotonic_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

Client::Client(Address address, bool (*is_interrupted)())
    : address_(std::move(address)), http_(address_, is_interrupted) {}

void Client::log_in() {
  token_.clear();
  const std::string password = read_password(address_.password_file);
  const Response response =
      http_.post(address_.endpoints[endpoint_] + "/v3/auth/authenticate",
                 write_json({{"name", address_.user}, {"password", password}}), "");
  if (response.status != kOk) {
    const std::string error = error_in(response);
    // So that the holders can be given their passwords before it is.
    if (error.ends_with("authentication is not enabled")) return;
    // A proxy's error page may quote the request.
    const bool is_safe = error.starts_with("etcdserver: ") || error.starts_with("CommonName ");
    throw Failure("could not log in: " +
                  (is_safe ? error : "HTTP " + std::to_string(response.status)));
  }
  const std::string token = text_field(parse_json(response.body), "token");
  if (token.empty() || token != printable(token, 8192)) refuse_reply();
  token_ = token;
}

// A login is costly, and is made only when etcd asks for one.
Response Client::post(const char* path, const std::string& body) {
  const std::string url = address_.endpoints[endpoint_] + path;
  Response response = http_.post(url, body, token_);
  if (!address_.user.empty() && needs_new_token(response)) {
    log_in();
    response = http_.post(url, body, token_);
  }
  if (response.status != kOk && !token_.empty() &&
      response.body.find(token_) != std::string::npos) {
    response.body = "an error that quotes the request";
  }
  return response;
}

void Client::note_reply(const Json& reply, const Response& response, int64_t sent_ms) {
  const Json& header = field(reply, "header");
  cluster_id_ = printable(text_field(header, "cluster_id"), 32);
  revision_ = number_field(header, "revision");
  if (cluster_id_.empty() || revision_ == 0) refuse_reply();
  if (!response.date_ms || *response.date_ms > kMaxRegistryMs / 2) {
    throw Failure(
        "the reply has no Date header, which gives the registry's time. If a proxy is in between, "
        "have it pass that header on");
  }

  // The header is cut to whole seconds. Keep the best lower bound that it does not contradict.
  const int64_t now_ms = monotonic_ms();
  const int64_t least_ms = *response.date_ms - now_ms;
  const int64_t most_ms = *response.date_ms + 1000 - sent_ms;
  if (date_less_monotonic_ms_ < least_ms || date_less_monotonic_ms_ > most_ms) {
    date_less_monotonic_ms_ = least_ms;
  }
  most_lag_ms_ = most_ms - date_less_monotonic_ms_;

  const int64_t term = number_field(header, "raft_term");
  if (raft_term_ != 0 && term != raft_term_) disturbed_at_ms_ = now_ms;
  raft_term_ = term;
}

Json Client::transact(const Json& transaction) {
  const std::string body = write_json(transaction);
  std::string causes;
  for (size_t tried = 0; tried < address_.endpoints.size(); ++tried) {
    try {
      const int64_t sent_ms = monotonic_ms();
      const Response response = post("/v3/kv/txn", body);
      Json reply = reply_in(response);
      note_reply(reply, response, sent_ms);
      return reply;
    } catch (const Failure& failure) {
      const std::string cause = address_.endpoints[endpoint_] + ": " + failure.what();
      causes += (tried == 0 ? "" : "; ") + cause + gateway_hint(cause);
      endpoint_ = (endpoint_ + 1) % address_.endpoints.size();
    }
  }
  disturbed_at_ms_ = monotonic_ms();
  throw Failure(causes);
}

std::string Client::members() {
  const Response response = post("/v3/cluster/member/list", "{}");
  if (response.status != kOk && error_in(response).ends_with("permission denied")) {
    throw Failure(
        "could not list the members of etcd: permission denied. In etcd 3.4.42, 3.5.28 and 3.6.9, "
        "only root may list them: upgrade etcd, or give the user the role root");
  }
  const Json reply = reply_in(response);
  std::set<std::string> ids;
  for (const Json& member : field(reply, "members"))
    ids.insert(printable(text_field(member, "ID"), 32));
  if (ids.empty()) refuse_reply();
  std::string list;
  for (const std::string& id : ids) list += (list.empty() ? "" : ",") + id;
  return list;
}

bool Client::has_revision(const std::string& key, int64_t revision) try {
  const Json range{{"key", to_base64(key)}, {"revision", revision}, {"count_only", true}};
  return post("/v3/kv/range", write_json(range)).status == kOk;
} catch (const Failure&) {
  return false;
}

RegistryClock Client::clock(int64_t period_ms) const {
  return {monotonic_ms() + date_less_monotonic_ms_,
          disturbed_at_ms_ ? *disturbed_at_ms_ + date_less_monotonic_ms_ : 0, period_ms,
          most_lag_ms_};
}

}  // namespace snowflake::etcd
