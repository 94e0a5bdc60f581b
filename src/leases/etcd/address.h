// etcd[s]://[user@]host[:port][,...]/prefix[?name=value[&...]]
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snowflake::etcd {

struct Address {
  std::vector<std::string> endpoints;  // such as https://host:2379
  std::string prefix;                  // starts and ends with a slash
  std::string user;
  std::string password_file;
  std::string cacert;
  std::string cert;
  std::string key;
  int64_t max_revisions = 1'000'000;
};

Address parse_address(std::string_view text);

}  // namespace snowflake::etcd
