#pragma once

#include "code.hpp"

namespace cuload::exec {

/// Whether a result says that the driver has no code that it can use.
bool lacks_code(CUresult result) noexcept;

/// The code as the driver reads it, and a line for the user if its `.version` had to be lowered.
Image readable(const Image& code);

/// After the driver has refused the code: gives `load` what a load of cuload's would make of it, until that succeeds,
/// and says what was repaired. Throws the diagnosis if nothing serves.
void repair(const Code& code, CUresult refusal, const Options& options,
            const std::function<CUresult(Submission)>& load);

/// Throws the diagnosis of a link that has failed.
[[noreturn]] void explain_link(const std::vector<Image>& inputs, CUresult result);

/// The exception in flight, in the words of `cuload exec`. Call it only inside a handler.
Error diagnosis(const Options& options = {});

}  // namespace cuload::exec
