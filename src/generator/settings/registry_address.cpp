#include "generator/settings/registry_address.h"

#include "core/scanner.h"

#include "support/libraries.h"

namespace snowflake {
namespace {

constexpr const char* kNoLibrary = "!";

}  // namespace

bool is_etcd_url(const char* address) {
  Scanner in{address};
  return in.take("etcd://") || in.take("etcds://");
}

bool blot_out_password(char** address, void** /*extra*/, GucSource /*source*/) {
  // A parallel leader passes on what it has blotted out.
  if (**address == '\0' || address_problem(*address)) return true;
  // Only libpq can read a connection string, and this library does not link it.
  auto* judge = reinterpret_cast<decltype(snowflake_blot_for)*>(
      find_in_library("snowflake_leases", "snowflake_blot_for").symbol);
  const char* blot = judge != nullptr ? judge(*address) : kNoLibrary;
  if (blot != nullptr) strlcpy(*address, blot, strlen(*address) + 1);
  return true;
}

std::optional<Problem> address_problem(std::string_view address) {
  if (address == kNoLibrary) {
    return Problem{
        ERRCODE_UNDEFINED_FILE,
        "snowflake.registry is set, but library \"snowflake_leases\" could not be loaded",
        "Install all the libraries of the extension \"snowflake\", and restart the server."};
  }
  if (address != kHasPassword && address != kMalformed) return std::nullopt;
  return Problem{
      ERRCODE_INVALID_PARAMETER_VALUE,
      address == kHasPassword ? "snowflake.registry must not hold a password"
                              : "snowflake.registry is not a valid connection string or etcd URL",
      "Keep the password in a file, and name that with passfile= in a connection string, "
      "or with password_file= in an etcd URL.",
      "Its value is not shown, because it may contain a password."};
}

}  // namespace snowflake
