// Settings that were lost as the library loaded.
//
// Until then, the server keeps one text for each snowflake.* name and lets anyone replace it: a
// connection option, say, overwrites the administrator's value. At the load it throws out a text
// that is invalid or was not allowed, and leaves the default in its place. No ID may go by that.
//
// define_custom_variable does the throwing out, and tells no one. We notice that the new setting's
// reset_source is not the placeholder's, which holds while reapply_stacked_values keeps sources.
#pragma once

#include "support/problem.h"

namespace snowflake {

// Call these just before and after the settings are defined.
void note_placeholders();
void note_lost_settings();

std::optional<Problem> lost_setting_problem();

}  // namespace snowflake
