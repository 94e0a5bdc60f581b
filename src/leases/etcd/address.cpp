#include "leases/etcd/address.h"

#include <curl/curl.h>

#include <cctype>
#include <memory>

#include "core/scanner.h"

#include "leases/etcd/failure.h"

namespace snowflake::etcd {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) throw Failure(std::string("snowflake.registry is not a valid etcd URL: ") + rule);
}

// Takes the text up to the separator, and drops the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const size_t stop = text.find(separator);
  const std::string_view taken = text.substr(0, stop);
  text.remove_prefix(stop == std::string_view::npos ? text.size() : stop + 1);
  return taken;
}

std::string unescape(std::string_view text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size), curl_free);
  require(plain && std::ssize(std::string_view(plain.get())) == size, "it cannot hold %00");
  return plain.get();
}

std::string endpoint(std::string_view item, bool is_secure) {
  Scanner in{item};
  const bool is_ipv6 = in.take("[");
  const std::string_view name = in.take_while([&](unsigned char c) {
    return is_ipv6 ? std::isxdigit(c) != 0 || c == ':' || c == '.'
                   : (c < 128 && std::isalnum(c) != 0) || c == '.' || c == '-' || c == '_';
  });
  require(!name.empty() && (!is_ipv6 || in.take("]")), "a host is missing or malformed");
  const std::string host(item.substr(0, item.size() - in.rest.size()));
  const int64_t port = in.done() ? 2379 : in.take(":") ? parse_integer(in.rest).value_or(0) : 0;
  require(port > 0 && port <= 65'535, "a host or its port is malformed");
  return (is_secure ? "https://" : "http://") + host + ":" + std::to_string(port);
}

void set_option(Address& address, std::string_view name, const std::string& value, bool is_secure) {
  require(!value.empty(), "a parameter has no value");
  if (name == "password_file") {
    address.password_file = value;
  } else if (name == "max_revisions") {
    address.max_revisions = parse_integer(value).value_or(0);
    require(address.max_revisions > 0, "max_revisions must be a positive number");
  } else {
    require(name == "cacert" || name == "cert" || name == "key",
            "its parameters are cacert, cert, key, password_file and max_revisions");
    require(is_secure, "cacert, cert and key need etcds://");
    (name == "cacert" ? address.cacert : name == "cert" ? address.cert : address.key) = value;
  }
}

}  // namespace

Address parse_address(std::string_view text) {
  Scanner in{text};
  const bool is_secure = in.take("etcds://");
  require(is_secure || in.take("etcd://"), "it must start with etcd:// or etcds://");
  std::string_view options = in.rest;
  std::string_view path = take_until(options, '?');
  std::string_view hosts = take_until(path, '/');

  Address address;
  if (hosts.find('@') != std::string_view::npos) address.user = unescape(take_until(hosts, '@'));
  require(!hosts.ends_with(','), "a host is missing or malformed");
  do {
    address.endpoints.push_back(endpoint(take_until(hosts, ','), is_secure));
  } while (!hosts.empty());

  while (path.ends_with('/')) path.remove_suffix(1);
  require(!path.empty(), "it needs a prefix for its keys, as in etcd://host:2379/snowflake");
  address.prefix = "/" + unescape(path) + "/";

  while (!options.empty()) {
    std::string_view value = take_until(options, '&');
    const std::string_view name = take_until(value, '=');
    set_option(address, name, unescape(value), is_secure);
  }
  require(address.user.empty() == address.password_file.empty(),
          "a user needs a password_file, and that needs a user");
  require(address.key.empty() || !address.cert.empty(), "key needs cert");
  return address;
}

}  // namespace snowflake::etcd
