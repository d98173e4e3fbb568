#pragma once

#include "code.hpp"

// The links that a program makes with the driver.

namespace cuload::exec {

/// PTX that is too new is relabelled, and any other failure is explained.
CUresult add_to_link(CUlinkState link, const Code& code, unsigned count, CUjit_option* keys, void** values,
                     const Plainly& plainly);
void report_link(CUlinkState link, CUresult result);
void forget_link(CUlinkState link);

}  // namespace cuload::exec
