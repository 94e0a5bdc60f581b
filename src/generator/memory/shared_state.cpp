#include "generator/memory/shared_state.h"

#include "generator/memory/clock_reference.h"
#include "support/problem.h"

namespace snowflake {
namespace {

// Raise this with any change to SharedState's layout or meaning, which then takes a restart.
constexpr bool kIs64Bit = sizeof(void*) == 8;
constexpr uint32_t kStateVersion = kIs64Bit ? 1 : 2;
static_assert(!kIs64Bit || offsetof(SharedState, clock_guard) == 4'246'672);

// Small enough for the spare room in the server's own segment, so that no preload is needed.
// Its size can never change.
struct Anchor {
  uint32_t version;
  dsm_handle segment;
};

dsm_segment* create_state() {
  dsm_segment* segment = dsm_create(sizeof(SharedState), 0);
  void* memory = memset(dsm_segment_address(segment), 0, sizeof(SharedState));
  auto* state = static_cast<SharedState*>(memory);
  LWLockInitialize(&state->lock, LWLockNewTrancheId("Snowflake"));
  state->clock_guard.offset_ms = load_clock_reference();
  dsm_pin_segment(segment);
  return segment;
}

SharedState* attach_state() {
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  bool found = false;
  auto* anchor = static_cast<Anchor*>(ShmemInitStruct("snowflake", sizeof(Anchor), &found));
  if (!found) *anchor = {kStateVersion, DSM_HANDLE_INVALID};
  if (anchor->version != kStateVersion) {
    fail({ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          psprintf("snowflake's shared memory has version %u, but this library needs version %u",
                   anchor->version, kStateVersion),
          "Restart the server to finish the package upgrade."});
  }
  dsm_segment* segment =
      anchor->segment == DSM_HANDLE_INVALID ? create_state() : dsm_attach(anchor->segment);
  if (segment == nullptr) elog(ERROR, "could not attach to snowflake's shared memory");
  anchor->segment = dsm_segment_handle(segment);
  dsm_pin_mapping(segment);
  LWLockRelease(AddinShmemInitLock);

  auto* state = static_cast<SharedState*>(dsm_segment_address(segment));
  LWLockRegisterTranche(state->lock.tranche, "Snowflake");
  return state;
}

}  // namespace

SharedState& shared_state() {
  static SharedState* state = nullptr;
  if (state == nullptr) state = attach_state();
  return *state;
}

}  // namespace snowflake
