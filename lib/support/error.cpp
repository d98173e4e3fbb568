#include "support/error.hpp"

#include <array>
#include <new>

#include "support/text.hpp"

namespace cuload {

struct Error::Data : detail::Counted {
    Data(Cause why, std::string_view text, const ErrorDetails& raw)
        : cause{why},
          message{detail::printable(text)},
          details{detail::printable(raw.hint), detail::printable(raw.log), raw.result, detail::printable(raw.file),
                  raw.line} {}

    std::string whole() const {
        std::string text = message;
        if (!details.hint.empty()) text += "\nhint: " + details.hint;
        if (const std::string_view log = detail::trim(details.log); !log.empty()) text += fmt::format("\n{}", log);
        return text;
    }

    Cause cause;
    std::string message;
    ErrorDetails details;
};

Error::Error(Cause cause, std::string_view message, const ErrorDetails& details)
    : Error{detail::make<const Data>(cause, message, details)} {}

Error::Error(detail::Handle<const Data> data) : std::runtime_error{data->whole()}, data_{std::move(data)} {}

Error::~Error() = default;

Cause Error::cause() const noexcept { return data_->cause; }
const std::string& Error::message() const noexcept { return data_->message; }
const std::string& Error::hint() const noexcept { return data_->details.hint; }
const std::string& Error::log() const noexcept { return data_->details.log; }
int Error::result() const noexcept { return data_->details.result; }
const std::string& Error::file() const noexcept { return data_->details.file; }
int Error::line() const noexcept { return data_->details.line; }

std::string_view to_string(Cause cause) noexcept {
    static constexpr auto names = std::to_array<std::string_view>({
        "not_an_image",   "damaged",          "wrong_architecture", "driver_too_old", "invalid_ptx",
        "resource_limit", "undefined_symbol", "duplicate_symbol",   "compile_failed", "not_found",
        "ambiguous",      "type_mismatch",    "out_of_range",       "too_large",      "io",
        "no_driver",      "no_toolkit",       "context_lost",       "driver",         "not_relocatable",
        "link_failed",    "invalid_launch",   "invalid_argument",   "internal",
    });
    static_assert(names.size() == static_cast<std::size_t>(Cause::internal) + 1);
    return names[static_cast<std::size_t>(cause)];
}

namespace detail {

void fail(Cause cause, std::string_view message, std::string hint) {
    throw Error{cause, message, {.hint = std::move(hint)}};
}

void enforce_limit(std::size_t value, std::size_t limit, std::string_view name, std::string_view what,
                   std::string_view field) {
    if (value <= limit) return;
    fail(Cause::too_large, fmt::format("{}: {} is {}, over the limit of {}", name, what, value, limit),
         fmt::format("if the file is what you meant, raise Limits::{0} (the tool's --limit {0}=N)", field));
}

Error current_error(Cause of_others) {
    const ErrorDetails details{
        of_others == Cause::internal ? "unless a callback of yours threw this, it is a bug in cuload" : ""};
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {Cause::too_large, "the process ran out of memory", {.hint = "raise its memory limit"}};
    } catch (const std::exception& error) {
        return {of_others, error.what(), details};
    } catch (...) {
        return {of_others, "an exception of unknown type was thrown", details};
    }
}

}  // namespace detail
}  // namespace cuload
