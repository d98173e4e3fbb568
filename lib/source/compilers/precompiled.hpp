#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "source/scan/includes.hpp"

namespace cuload::detail {

/// The headers at the start of a plugin's sources, kept precompiled from one build to the next. NVRTC does not notice
/// an edited header, so each set has a folder of its own, which is thrown away when any of its inputs is touched.
/// A compile that uses a set cannot list its headers, so a set starts from the list of an ordinary compile.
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

    /// One compile's turn with a set. The first one fills the folder.
    class Turn {
    public:
        explicit operator bool() const noexcept { return set_ != nullptr; }
        const std::string& folder() const noexcept;
        /// The source, marked where precompiling must stop.
        const std::string& source() const noexcept { return source_; }
        /// The headers in the set. Empty if the source goes on to others of the toolkit, which may include more.
        std::optional<std::vector<std::string>> opened(const IncludeScan& scan) const;

    private:
        friend PrecompiledHeaders;
        /// NVRTC keeps them in one heap for the whole process.
        std::unique_lock<std::mutex> lock_;
        std::shared_ptr<Set> set_;
        std::string source_;
    };

    /// Starts a set from what a compile read, unless there is one. `flags` covers all but the source that affects
    /// the compile, and `unforeseen` are the inputs that only the compiler's list showed.
    void note(std::string_view source, const User& user, const CompileOptions& options, const Digest& flags,
              std::span<const std::string> opened, std::span<const Dependency> unforeseen);
    /// Empty where there is no such set, or no room for it.
    Turn use(std::string_view source, const User& user, const Digest& flags);

private:
    /// Null if there is none, or it is out of date.
    std::shared_ptr<Set> current(const User& user, const Digest& key);

    std::mutex mutex_;
    std::map<User, std::shared_ptr<Set>> sets_;
};

}  // namespace cuload::detail
