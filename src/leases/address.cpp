// Finds passwords in snowflake.registry.
#include "core/scanner.h"

#include "generator/settings/registry_address.h"

#include "libpq-fe.h"

namespace snowflake {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Null if it is harmless. A password with an unescaped @ or / can look like any other part.
const char* blot_for_etcd(std::string_view url) {
  url.remove_prefix(url.find('/'));
  const bool has_login = has(url, "@") && has(url.substr(0, url.rfind('@')), ":");
  return has_login || has(url, "password=") ? kHasPassword : nullptr;
}

const char* blot_for_libpq(const char* conninfo) {
  PQconninfoOption* options = PQconninfoParse(conninfo, nullptr);
  if (options == nullptr) return kMalformed;
  const char* blot = nullptr;
  if (Scanner uri{conninfo}; uri.take("postgres://") || uri.take("postgresql://")) {
    uri.take_while([](char c) { return c != '@' && c != '/'; });
    uri.take("@");
    if (has(uri.rest.substr(0, uri.rest.find('?')), "@")) blot = kMalformed;
  }
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    const bool is_secret = option->dispchar[0] == '*';
    if (is_secret && option->val != nullptr && option->val[0] != '\0') blot = kHasPassword;
  }
  PQconninfoFree(options);
  return blot;
}

}  // namespace

const char* snowflake_blot_for(const char* address) {
  return is_etcd_url(address) ? blot_for_etcd(address) : blot_for_libpq(address);
}

}  // namespace snowflake
