#pragma once

#include "cache/entry.hpp"
#include "image/image_data.hpp"
#include "jit/plan/plan.hpp"

// What carrying out any step has in common.

namespace cuload::detail {

/// Tries a route's steps in turn.
class RouteWalk {
public:
    explicit RouteWalk(Route route) : route_{std::move(route)} {}

    /// Gives what `run` makes of the first step left that does not fail in an excused way. `run` gets the step with a
    /// warning added for each that did.
    template <class Run>
    auto next(Run run) {
        while (true) {
            const Step step = take();
            try {
                return run(step);
            } catch (const Error& error) {
                if (!excuse(step, error)) throw;
            }
        }
    }

    bool has_next() const noexcept { return next_ < route_.steps.size(); }

private:
    Step take();
    bool excuse(const Step& step, const Error& error);

    Route route_;
    std::size_t next_ = 0;
    std::vector<std::string> excuses_;
};

/// The step's warnings and its line of the route.
BuildRecord record_of(const Step& step);

/// The code as the step's tool can read it. Compilers stamp their newest PTX version on all that they write, whether
/// or not the code uses anything new.
Image readable_for(const Step& step, const Image& code);

/// The step's flags, with the one for threads.
std::vector<std::string> all_flags(const Step& step);

/// A new check on input that once passed: a warning, or a refusal under `strict`.
void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, Cause cause, const LoadOptions& options);

}  // namespace cuload::detail
