#include "support/dependency.hpp"

#include <utility>

#include "support/error.hpp"

namespace cuload::detail {

Dependency Dependency::of(std::string path, std::size_t max_bytes, Blob* text) {
    Dependency file{std::move(path)};
    file.stamp = Stamp::settled(file.path);
    if (file.stamp.inode == 0) return file;
    enforce_limit(static_cast<std::size_t>(file.stamp.size), max_bytes, file.path, "the size in bytes", "file_bytes");
    if (const std::optional<Blob> bytes = try_read_file(file.path)) {
        file.content = hash(bytes->bytes());
        if (text != nullptr) *text = *bytes;
    }
    return file;
}

bool Dependency::has_same_content() const {
    const std::optional<Blob> bytes = try_read_file(path);
    return content == (bytes ? std::optional{hash(bytes->bytes())} : std::nullopt);
}

}  // namespace cuload::detail
