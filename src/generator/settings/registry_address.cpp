#include "generator/settings/registry_address.h"

#include "core/scanner.h"

namespace snowflake {
namespace {

constexpr const char* kHasPassword = "*";
constexpr const char* kMalformed = "?";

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

bool is_etcd_url(const char* address) {
  Scanner in{address};
  return in.take("etcd://") || in.take("etcds://");
}

bool blot_out_password(char** address, void** /*extra*/, GucSource /*source*/) {
  if (*address == std::string_view(kHasPassword)) return true;  // from a parallel leader
  const char* blot = is_etcd_url(*address) ? blot_for_etcd(*address) : blot_for_libpq(*address);
  if (blot != nullptr) strlcpy(*address, blot, strlen(*address) + 1);
  return true;
}

std::optional<Problem> address_problem(std::string_view address) {
  if (address != kHasPassword && address != kMalformed) return std::nullopt;
  return Problem{
      ERRCODE_INVALID_PARAMETER_VALUE,
      address == kHasPassword ? "snowflake.registry must not hold a password"
                              : "snowflake.registry is not a valid connection string or etcd URL",
      "Keep the password in a file, and name that with passfile= in a connection string, "
      "or with password_file= in an etcd URL.",
      "Its value is not shown, in case it has a secret."};
}

}  // namespace snowflake
