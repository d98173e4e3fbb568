#include "runtime/modules/program.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// An array, since a string would be gone by the time that the destructors of statics run.
thread_local std::array<char, 2048> last_failure{};

void set_message(std::initializer_list<std::string_view> parts) noexcept {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.copy(&last_failure[size], last_failure.size() - 1 - size);
    last_failure[size] = '\0';
}

class OwnProgram : public Scope {
public:
    explicit OwnProgram(const void* caller) : Scope{caller} {}
    using Scope::bytes_of;
};

Located::Outcome outcome_of(Cause cause) noexcept {
    if (cause == Cause::not_found || cause == Cause::ambiguous) return Located::Outcome::no_such_variable;
    if (cause == Cause::wrong_architecture) return Located::Outcome::no_code_for_gpu;
    return cause == Cause::out_of_range ? Located::Outcome::out_of_range : Located::Outcome::failed;
}

}  // namespace

Located locate_by_name(const void* caller, const char* name, std::size_t offset, std::size_t count) noexcept try {
    if (name == nullptr) fail(Cause::not_found, "the variable's name is null", "give its name as a string");
    const Region part = OwnProgram{caller}.bytes_of(name, offset, count);
    set_message({});
    return {.address = part.address(), .size = part.binding().bytes};
} catch (const Error& error) {
    set_message({error.what()});
    return {.outcome = outcome_of(error.cause()), .result = error.result()};
} catch (const std::exception& error) {
    set_message({error.what()});
    return {.outcome = Located::Outcome::failed};
}

void set_last_message(const char* name, const char* reason) noexcept {
    set_message({"the CUDA runtime refused a call on ", name, ": ", reason});
}

const char* last_message() noexcept { return last_failure.data(); }

}  // namespace cuload::detail
