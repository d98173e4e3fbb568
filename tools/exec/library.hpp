#pragma once

#include "cuda/context.hpp"
#include "cut.hpp"

namespace cuload::exec {

/// A library of the program's. Its handle is always a real one, but the code may be elsewhere: in the libraries of a
/// cut, behind an empty stand-in, or in one that was repaired, behind the one that the driver cannot use.
class Library : public std::enable_shared_from_this<Library> {
public:
    using Question = Hidden::Question;

    static CUresult load(CUlibrary* handle, Code code, Options options, const Plainly& plainly);
    Library(Code code, Options options) : code_{std::move(code)}, options_{std::move(options)} {}

    struct Found {
        /// Null for a handle that is no library's.
        std::shared_ptr<Library> library{};
        /// That of a module.
        std::optional<detail::Context> context{};
    };
    /// By the handle of the library, or of one of its kernels or modules.
    static Found find(const void* handle);
    void own(CUkernel kernel) { own(kernel, std::nullopt); }
    /// It must be of the current context.
    void own(CUmodule module);
    /// The libraries that are cut, and have a kernel of this name.
    static std::vector<CUlibrary> all_with(std::string_view kernel);
    CUresult unload();

    CUlibrary handle() const noexcept { return handle_; }
    /// Null unless the handle is a stand-in.
    const Cut* cut() const noexcept { return cut_.get(); }

    /// Puts a question to the library that has this kernel or variable, and mends or explains a failure.
    CUresult ask(std::string_view symbol, const Question& question);
    /// The same for a question about a module. `module` is what the program has for it in the current context.
    CUresult ask(std::string_view symbol, CUmodule module, const std::function<CUresult(CUmodule)>& question);
    /// For a failure that comes after the lookup.
    void explain(CUresult result);

private:
    void own(const void* handle, std::optional<detail::Context> context);
    bool try_to_cut();
    bool is_refusal(CUresult result) const;
    CUresult mend(CUresult refusal, const Question& question);

    Code code_;
    Options options_;
    CUlibrary handle_ = nullptr;
    /// The load itself failed, and not only a later lookup.
    bool was_refused_ = false;
    std::shared_ptr<Cut> cut_;
    std::once_flag repair_said_;
    /// The program's code as it is, where a part of the cut has failed.
    std::optional<Hidden> whole_;
    std::once_flag whole_made_;
    std::optional<Hidden> repaired_;
    std::optional<Error> failure_;
    std::once_flag mended_;
    std::vector<const void*> handles_;
};

}  // namespace cuload::exec
