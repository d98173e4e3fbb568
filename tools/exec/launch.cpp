#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "commands.hpp"
#include "folder.hpp"
#include "keeper.hpp"
#include "output.hpp"

// Puts the forwarder in front of the driver, and then becomes the program.

namespace cuload::exec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view folder_stem = ".cuload-exec-";

/// The driver's own file, also under another `cuload exec`. Empty if there is none that cuload can work with.
fs::path find_driver() {
    void* const library = ::dlopen(driver_name, RTLD_LAZY);
    void* const get_version = library == nullptr ? nullptr : ::dlsym(library, "cuDriverGetVersion");
    int version = 0;
    Dl_info file{};
    if (get_version == nullptr || reinterpret_cast<int (*)(int*)>(get_version)(&version) != 0) return {};
    if (version >= 12000 && ::dladdr(get_version, &file) != 0) return fs::canonical(file.dli_fname);
    cli::print_warnings({"the program runs unaided, since exec needs driver 525 (CUDA 12.0) or later"});
    return {};
}

/// Where the forwarder may be, from the binary that holds this code. The first is where it is installed.
std::vector<fs::path> forwarder_folders() {
    Dl_info file{};
    link_map* binary = nullptr;
    ::dladdr1(folder_stem.data(), &file, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP);
    // Only a library has a name here, and so this is the Python module.
    if (binary != nullptr && *binary->l_name != '\0') return {fs::path{binary->l_name}.parent_path()};
    const fs::path tools = fs::canonical("/proc/self/exe").parent_path();
    return {tools / CULOAD_FORWARDER_FOLDER, tools / "../exec"};  // the second is in the build folder
}

fs::path find_forwarder() {
    constexpr const char* name = "libcuload-exec.so";
    const std::vector<fs::path> folders = forwarder_folders();
    for (const fs::path& each : folders) {
        if (fs::exists(each / name)) return fs::canonical(each / name);
    }
    const fs::path installed = folders.front() / name;
    throw cuload::Error{cuload::Cause::io,
                        fmt::format("exec needs {}, which is missing", installed.lexically_normal().string()),
                        {.hint = "install cuload again, and move its prefix only as a whole"}};
}

/// Whether no other user can put anything there, or replace it. A shared place such as /tmp will not do: the folder's
/// name stays in the environment of processes, and so must never become somebody else's.
bool is_private(const fs::path& place) {
    for (fs::path each = place;; each = each.parent_path()) {
        struct stat folder{};
        if (::stat(each.c_str(), &folder) != 0 || (folder.st_uid != ::geteuid() && folder.st_uid != 0)) return false;
        const bool is_shared = (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0;
        if (is_shared && (each == place || (folder.st_mode & S_ISVTX) == 0)) return false;
        if (each == each.root_path()) return true;
    }
}

/// Negative while another process has the lock.
int lock_folder(const fs::path& folder) {
    const int lock = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (::flock(lock, LOCK_EX | LOCK_NB) == 0) return lock;
    ::close(lock);
    return -1;
}

/// A folder stays if its keeper is killed. A new one may not have its lock yet.
void sweep(const fs::path& place) {
    std::error_code ignored;
    const fs::file_time_type lately = fs::file_time_type::clock::now() - std::chrono::minutes{1};
    for (const fs::path& each : fs::directory_iterator{place, ignored}) {
        if (!each.filename().string().starts_with(folder_stem) || fs::last_write_time(each, ignored) > lately) continue;
        if (const int lock = lock_folder(each); lock >= 0) {
            remove_run_folder(each);
            ::close(lock);
        }
    }
}

fs::path make_run_folder() {
    for (const char* const variable : {"TMPDIR", "XDG_RUNTIME_DIR", "HOME"}) {
        const char* const value = std::getenv(variable);
        std::error_code missing;
        const fs::path place = fs::canonical(value == nullptr ? "" : value, missing);
        std::string folder = (place / folder_stem).string() + "XXXXXX";
        // These three mean something in LD_LIBRARY_PATH.
        if (missing || folder.find_first_of(":;$") != std::string::npos || !is_private(place)) continue;
        sweep(place);
        if (::mkdtemp(folder.data()) != nullptr) return folder;
    }
    throw cuload::Error{cuload::Cause::io,
                        "exec needs a folder that only you can write in, and neither TMPDIR, XDG_RUNTIME_DIR nor HOME "
                        "names one",
                        {.hint = "run it as TMPDIR=$(mktemp -d) cuload exec -- PROGRAM"}};
}

void stand_before(const fs::path& driver, bool explain_only) {
    const fs::path forwarder = find_forwarder();
    const fs::path folder = make_run_folder();
    start_keeper(folder, lock_folder(folder));
    if (explain_only) fs::create_symlink(driver, folder / explain_only_mark);
    fs::create_symlink(driver, folder / driver_link);
    for (const char* const link : forwarder_links) fs::create_symlink(forwarder, folder / link);
    const char* const others = std::getenv("LD_LIBRARY_PATH");
    const std::string path = others == nullptr || *others == '\0' ? folder.string() : folder.string() + ':' + others;
    ::setenv("LD_LIBRARY_PATH", path.c_str(), 1);
}

}  // namespace
}  // namespace cuload::exec

int cli::exec(const ExecFlags& flags, Style style) {
    std::span<char*> program = flags.program;
    if (!program.empty() && program.front() == std::string_view{"--"}) program = program.subspan(1);
    if (program.empty()) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            "no program was named",
                            {.hint = "write cuload exec -- PROGRAM [ARGUMENT...]"}};
    }
    if (const std::filesystem::path driver = cuload::exec::find_driver(); !driver.empty())
        cuload::exec::stand_before(driver, flags.explain_only);

    ::execvp(program.front(), program.data());
    const int reason = errno;
    print_failure({cuload::Cause::io,
                   fmt::format("cannot run {}: {}", program.front(), std::strerror(reason)),
                   {.hint = "name a program on the PATH, or give its path, such as ./app"}},
                  {}, style);
    return reason == ENOENT ? 127 : 126;
}
