#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "jit/source/includes.hpp"

namespace cuload::detail {

/// The headers at the start of a plugin's sources, kept precompiled from one build to the next. NVRTC does not notice
/// an edited header, so each set has a folder of its own, which is thrown away when any of its inputs is touched.
class PrecompiledHeaders {
public:
    struct Set;
    /// The compile for types has other flags than the real one, and so a set of its own.
    struct User {
        std::string source_name;
        bool for_types;

        auto operator<=>(const User&) const = default;
    };

    /// Whether a source has enough headers for a set to pay.
    static bool would_pay(const IncludeScan& scan);

    /// One compile's use of a set. Unless `keep` is called, a set that this compile was to make is dropped.
    class Use {
    public:
        explicit operator bool() const noexcept { return set_ != nullptr; }
        const std::string& folder() const noexcept;
        /// The source, marked where precompiling must stop.
        const std::string& source() const noexcept { return source_; }

        /// Adds the headers that NVRTC took from the set, and so does not list.
        void complete(std::vector<std::string>& opened) const;
        /// `unforeseen` are the inputs that only the compiler's list showed.
        void keep(const std::optional<std::vector<std::string>>& opened, std::span<const Dependency> unforeseen);

    private:
        friend PrecompiledHeaders;
        /// NVRTC keeps them in one heap for the whole process.
        std::unique_lock<std::mutex> turn_;
        std::shared_ptr<Set>* slot_ = nullptr;
        std::shared_ptr<Set> set_;
        std::string source_;
    };

    /// Empty where it would not pay, or there is no room. `flags` covers all else that affects the compile.
    Use use(std::string_view source, const User& user, const CompileOptions& options, const Digest& flags);

private:
    /// Guarded by the turn.
    std::map<User, std::shared_ptr<Set>> sets_;
};

}  // namespace cuload::detail
