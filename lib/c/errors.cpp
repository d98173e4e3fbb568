#include "handles.hpp"

namespace cuload::c {
namespace {

/// Made beforehand, for when there is no memory for another. It is never freed.
// NOLINTNEXTLINE(cert-err58-cpp)
cuload_error* const out_of_memory =
    new cuload_error{{Cause::too_large, "the process ran out of memory", {.hint = "raise its memory limit"}}};

Error in_flight() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::length_error& other) {
        return {Cause::invalid_argument, other.what(), {.hint = "check the sizes and counts that were passed"}};
    } catch (const std::exception& other) {
        return {Cause::internal, other.what(), {.hint = "this is a bug in cuload"}};
    }
}

}  // namespace

void refuse(const std::string& message, const std::string& hint) {
    throw Error{Cause::invalid_argument, message, {.hint = hint}};
}

void report(cuload_error** error) noexcept {
    if (error == nullptr) return;
    try {
        *error = new cuload_error{in_flight()};
    } catch (...) {
        *error = out_of_memory;
    }
}

}  // namespace cuload::c

const char* cuload_version() {
    return cuload::version().data();
}  // NOLINT(bugprone-suspicious-stringview-*): a literal

const char* cuload_error_cause(const cuload_error* error) { return error == nullptr ? "" : error->cause.c_str(); }
const char* cuload_error_message(const cuload_error* error) {
    return error == nullptr ? "" : error->error.message().c_str();
}
const char* cuload_error_hint(const cuload_error* error) { return error == nullptr ? "" : error->error.hint().c_str(); }
const char* cuload_error_log(const cuload_error* error) { return error == nullptr ? "" : error->error.log().c_str(); }
const char* cuload_error_what(const cuload_error* error) { return error == nullptr ? "" : error->error.what(); }

void cuload_error_free(cuload_error* error) {
    if (error != cuload::c::out_of_memory) delete error;
}
