// Leases start with the server, but a manager such as Patroni reloads their settings first and
// restarts later. In between, IDs go on as they did without leases.
#include "core/scanner.h"

#include "generator/leased.h"
#include "generator/settings/settings.h"

extern "C" {
#include "utils/varlena.h"
}

namespace snowflake {
namespace {

// What the files would give a setting at the next start. Empty if the command line overrides them.
char* value_in_files(const char* name) {
  char* value = pstrdup("");
  if (find_setting(name)->source == PGC_S_ARGV) return value;
  ConfigVariable* first = nullptr;
  ConfigVariable* last = nullptr;
  for (const char* file : std::array<const char*, 2>{ConfigFileName, PG_AUTOCONF_FILENAME}) {
    (void)ParseConfigFile(file, false, nullptr, 0, 0, DEBUG2, &first, &last);
  }
  for (const ConfigVariable* line = first; line != nullptr; line = line->next) {
    if (line->name != nullptr && same_word(line->name, name)) value = pstrdup(line->value);
  }
  FreeConfigVariables(first);
  return value;
}

bool will_be_preloaded() {
  List* libraries = NIL;
  if (!SplitDirectoriesString(value_in_files("shared_preload_libraries"), ',', &libraries)) {
    return false;
  }
  for (int i = 0; i < list_length(libraries); ++i) {
    const std::string_view path = static_cast<const char*>(list_nth(libraries, i));
    const std::string_view file = path.substr(path.rfind('/') + 1);
    if (file.substr(0, file.find('.')) == "snowflake") return true;
  }
  return false;
}

}  // namespace

bool leases_await_restart() {
  if (!settings.is_preloaded) return uses_leases() && will_be_preloaded();
  return !uses_leases() && *value_in_files("snowflake.registry") != '\0';
}

bool leases_apply() { return uses_leases() && !leases_await_restart(); }

}  // namespace snowflake
