#pragma once

#include <string>

namespace cuload::detail {

/// A library opened at run time. It is never closed: NVIDIA's keep threads and exit handlers.
class SharedLibrary {
public:
    explicit SharedLibrary(const std::string& name);

    explicit operator bool() const noexcept { return handle_ != nullptr; }
    /// The loader's reason, when it could not be opened.
    const std::string& error() const noexcept { return error_; }
    std::string path() const;

    /// Sets `function`, to null if the library lacks it.
    template <class Function>
    bool bind(Function*& function, const std::string& name) const noexcept {
        function = reinterpret_cast<Function*>(find(name));
        return function != nullptr;
    }

private:
    void* find(const std::string& name) const noexcept;

    void* handle_;
    std::string error_;
};

}  // namespace cuload::detail
