#pragma once

#include <cuload/error.hpp>
#include <functional>
#include <variant>

#include "cuda/jit_settings.hpp"
#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::exec {

/// That of the current context's GPU, or else of the first.
detail::Target current_target();

/// What a program hands to the driver, as cuload reads it.
class Code {
public:
    /// `caller` names an image that lies in no file. With `copy`, this outlasts the program's memory. `size` is 0 where
    /// the image must tell it.
    static Code in_memory(const void* start, std::size_t size, const void* caller, bool copy);
    static Code in_file(const char* path);

    const std::string& name() const noexcept { return name_; }
    /// Throws the reason why there are none.
    const std::vector<Image>& images() const;
    Image image() const;

    /// The PTX that the driver will compile as a whole program. Empty if it will do anything else, or refuse the code
    /// for another reason than its `.version`.
    std::optional<Image> ptx() const noexcept;

private:
    Code(std::string name, const std::function<std::vector<Image>()>& read);

    std::string name_;
    std::variant<std::vector<Image>, Error> read_;
};

/// The options that a program gives with its code.
struct Options {
    Options() : Options{0, nullptr, nullptr} {}
    /// `has_others` is for a library's own, other than the promise to keep the image.
    Options(unsigned count, const CUjit_option* given_keys, void* const* given_values, bool has_others = false);

    unsigned count() const noexcept { return static_cast<unsigned>(keys.size()); }
    /// Whether code that the driver would take may be cut or split.
    bool allow_changes() const noexcept { return !is_given && why_no_repair.empty(); }

    /// The compiler's, without the logs and other outputs, whose memory is the program's.
    std::vector<CUjit_option> keys;
    std::vector<void*> values;
    bool is_given;
    /// Completes "exec makes no repair, since"; empty if it may.
    std::string_view why_no_repair;
};

/// The program's own call, just as it made it.
using Plainly = std::function<CUresult()>;

/// Code of cuload's making, with all that the driver is to be given. A library refers to this for as long as it lives.
struct Submission {
    /// Large PTX is compiled on all cores, if `split` allows.
    Submission(const Image& code, Options given, bool split);

    CUresult load(CUmodule* module);
    CUresult load(CUlibrary* library);

    detail::Blob bytes;
    detail::DriverFlags flags;
    detail::JitSettings logs;
    Options options;
};

}  // namespace cuload::exec
