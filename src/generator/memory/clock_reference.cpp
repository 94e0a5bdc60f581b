#include "generator/memory/clock_reference.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/values.h"

namespace snowflake {
namespace {

// Base backups and pg_rewind leave this folder out. The file need not outlive the machine's cache.
constexpr const char* kFile = PG_STAT_TMP_DIR "/snowflake_clock";

struct Reference {
  TimestampTz server_start;
  int64_t offset_ms;
};

std::optional<int64_t> offset_at_start_ms;

}  // namespace

void note_clock_at_start() { offset_at_start_ms = SystemClock::reading().offset_ms(); }

int64_t load_clock_reference() {
  Reference saved{};
  if (const int file = OpenTransientFile(kFile, O_RDONLY | PG_BINARY); file >= 0) {
    const bool is_whole = read(file, &saved, sizeof saved) == sizeof saved;
    CloseTransientFile(file);
    if (is_whole && saved.server_start == PgStartTime) return saved.offset_ms;
  }
  // The server started no earlier than the monotonic clock did. That exposes a jump before our
  // first look, if it is longer than the machine had been up.
  const int64_t offset_ms = offset_at_start_ms.value_or(
      std::min(SystemClock::reading().offset_ms(), round_down_ms(PgStartTime)));
  save_clock_reference(offset_ms);
  return offset_ms;
}

void save_clock_reference(int64_t offset_ms) {
  const Reference reference{PgStartTime, offset_ms};
  const int file = OpenTransientFile(kFile, O_WRONLY | O_CREAT | PG_BINARY);
  if (file < 0 || write(file, &reference, sizeof reference) != sizeof reference) {
    ereport(WARNING, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", kFile),
            errdetail("After a crash, snowflake may accept a clock that has jumped ahead."));
  }
  if (file >= 0) CloseTransientFile(file);
}

}  // namespace snowflake
