#include "zip.hpp"

#include <fmt/core.h>

#include <cuload/error.hpp>

#ifdef CULOAD_HAS_MINIZIP
#include <sys/stat.h>
#include <unzip.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>

#include "output.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;
using cuload::Cause;

constexpr unsigned made_on_unix = 3;

class Zip {
public:
    Zip(const std::string& path, const cuload::Limits& limits)
        : path_{path}, limits_{limits}, file_{unzOpen64(path.c_str()), unzClose} {
        if (!file_) damaged("its list of members is missing, as when a download is cut short");
    }

    /// The sizes are checked before anything is written, and minizip reads no more of a member than its size.
    void unpack(const fs::path& folder) {
        std::size_t count = 0;
        for_each_member([&](const std::string& name, const unz_file_info64& member) {
            enforce(++count, limits_.entries, "the number of members", "entries");
            enforce(member.uncompressed_size, limits_.file_bytes, "the size of " + name, "file_bytes");
            enforce(total_ += member.uncompressed_size, limits_.expanded_bytes, "the unpacked size", "expanded_bytes");
        });
        for_each_member([&](const std::string& name, const unz_file_info64& member) {
            // What a link leads to is a member too.
            const bool is_link = member.version >> 8 == made_on_unix && S_ISLNK(member.external_fa >> 16);
            if (name.ends_with('/') || is_link) return;
            std::error_code ignored;
            const bool is_taken = fs::exists(folder / place_of(name), ignored);
            write(name, member,
                  (is_taken ? folder / fmt::format("duplicate {}", ++duplicates_) : folder) / place_of(name));
        });
        if (progress_) progress_(total_, total_);
    }

private:
    [[noreturn]] void damaged(std::string_view why) const {
        throw cuload::Error{
            Cause::damaged, fmt::format("{} is a damaged zip: {}", path_, why), {.hint = "download or copy it again"}};
    }

    void enforce(std::uint64_t value, std::uint64_t limit, std::string_view what, std::string_view field) const {
        if (value <= limit) return;
        throw cuload::Error{Cause::too_large,
                            fmt::format("{}: {} is {}, over the limit of {}", path_, what, value, limit),
                            {.hint = fmt::format("if the file is what you meant, raise it with --limit {}=N", field)}};
    }

    void for_each_member(const auto& visit) {
        std::string name(UINT16_MAX, '\0');
        for (int result = unzGoToFirstFile(file_.get()); result != UNZ_END_OF_LIST_OF_FILE;
             result = unzGoToNextFile(file_.get())) {
            unz_file_info64 member{};
            if (result != UNZ_OK || unzGetCurrentFileInfo64(file_.get(), &member, name.data(), name.size(), nullptr, 0,
                                                            nullptr, 0) != UNZ_OK)
                damaged("its list of members cannot be read");
            std::string own = name.substr(0, member.size_filename);
            std::ranges::replace(own, '\\', '/');  // as some tools of Windows write
            visit(own, member);
        }
    }

    fs::path place_of(const std::string& name) const {
        fs::path place = name;
        if (place.is_relative() && name.find('\0') == std::string::npos &&
            std::ranges::count(place, fs::path{".."}) == 0)
            return place;
        damaged(fmt::format("its member {} would lie outside it", name));
    }

    void write(const std::string& name, const unz_file_info64& member, const fs::path& target) {
        const bool encrypted = (member.flag & 1) != 0;
        if (encrypted || (member.compression_method != 0 && member.compression_method != Z_DEFLATED)) {
            throw cuload::Error{Cause::not_an_image,
                                fmt::format("{}: its member {} is {}", path_, name,
                                            encrypted ? "encrypted" : "compressed by another method than deflate"),
                                {.hint = "unpack it, and give the folder"}};
        }
        std::error_code ignored;
        fs::create_directories(target.parent_path(), ignored);
        std::ofstream out{target, std::ios::binary};
        std::uint64_t size = 0;
        int bytes = unzOpenCurrentFile(file_.get());
        while (out && bytes >= 0 &&
               (bytes = unzReadCurrentFile(file_.get(), block_.data(), static_cast<unsigned>(block_.size()))) > 0) {
            out.write(block_.data(), bytes);
            size += static_cast<std::uint64_t>(bytes);
            if (progress_) progress_(done_ + size, total_);
        }
        if (out) out.close();
        if (!out) {
            throw cuload::Error{
                Cause::io,
                fmt::format("cannot unpack {} from {}: {}", name, path_, std::strerror(errno)),
                {.hint = fmt::format("if TMPDIR has room for {}, unpack it yourself, and give the folder",
                                     describe_size(total_))}};
        }
        if (unzCloseCurrentFile(file_.get()) != UNZ_OK || bytes < 0 || size != member.uncompressed_size)
            damaged(fmt::format("its member {} does not unpack", name));
        done_ += size;
    }

    std::string path_;
    cuload::Limits limits_;
    std::unique_ptr<void, decltype(&unzClose)> file_;
    std::string block_ = std::string(std::size_t{256} << 10, '\0');
    cuload::ProgressCallback progress_ = progress_on_terminal(Counting::unpacked_bytes);
    std::size_t duplicates_ = 0;
    std::uint64_t done_ = 0;
    std::uint64_t total_ = 0;
};

}  // namespace

void unzip(const std::string& zip, const fs::path& folder, const cuload::Limits& limits) {
    Zip{zip, limits}.unpack(folder);
}

}  // namespace cli

#else

void cli::unzip(const std::string& zip, const std::filesystem::path&, const cuload::Limits&) {
    throw cuload::Error{cuload::Cause::not_an_image,
                        fmt::format("{} is a zip, and this cuload was built without minizip", zip),
                        {.hint = "unpack it, and give the folder"}};
}

#endif
