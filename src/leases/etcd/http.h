// POST requests over connections that are kept open.
#pragma once

#include <curl/curl.h>

#include <memory>
#include <optional>
#include <string>

#include "leases/etcd/address.h"

namespace snowflake::etcd {

struct Response {
  long status;
  std::string body;
  std::optional<int64_t> date_ms;  // the Date header
};

class Http {
 public:
  Http(const Address& address, bool (*is_interrupted)());

  // Fails if no whole response comes in time. The request may have been carried out all the same.
  Response post(const std::string& url, const std::string& body, const std::string& token);

 private:
  CURLcode perform();

  bool (*is_interrupted_)();
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> connections_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> request_;
};

}  // namespace snowflake::etcd
