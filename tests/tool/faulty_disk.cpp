// Preloaded into the tool, to break the writing of a cache entry halfway. DISK_FAULT is "kill" or "full".
// It also poses as another client of one NFS share, which does not see a lock on a folder.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int file, const void* bytes, std::size_t size) {
    const char* const fault = std::getenv("DISK_FAULT");
    const bool is_entry = std::string_view{static_cast<const char*>(bytes), size}.starts_with("\177cuload");
    if (fault == nullptr || !is_entry) return ::syscall(SYS_write, file, bytes, size);

    ::syscall(SYS_write, file, bytes, size / 2);
    if (std::string_view{fault} == "kill") std::raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

extern "C" int flock(int file, int operation) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
    struct stat status{};
    if (::fstat(file, &status) == 0 && S_ISDIR(status.st_mode)) return 0;
    return static_cast<int>(::syscall(SYS_flock, file, operation));
}
