// Opens two builds of a library in turn under one name, a thousand times, and prints how much the heap grew.
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

/// Whether the build of this edition was the one that ran.
bool run(int edition, const char* ptx, bool in_full) {
    ::unlink("effect.so");
    if (::link(edition == 10 ? "edition10.so" : "edition20.so", "effect.so") != 0) return false;
    void* const library = ::dlopen("./effect.so", RTLD_NOW);
    if (library == nullptr) return false;
    const int ran = reinterpret_cast<int (*)(const char*, bool)>(::dlsym(library, "edition"))(ptx, in_full);
    ::dlclose(library);
    // A compile in the background keeps the library until it has ended.
    for (int i = 0; in_full && i < 10'000; ++i) {
        ::usleep(1000);
        void* const still = ::dlopen("./effect.so", RTLD_NOW | RTLD_NOLOAD);
        if (still == nullptr) break;
        ::dlclose(still);
    }
    return ran == edition + 1;
}

long heap_bytes() {
    const struct mallinfo2 heap = ::mallinfo2();
    return static_cast<long>(heap.uordblks + heap.hblkhd);
}

}  // namespace

int main(int argc, char** argv) {
    long before = 0;
    for (int round = -20; argc == 2 && round < 1000; ++round) {
        if (round == 0) before = heap_bytes();
        if (run(round % 2 == 0 ? 10 : 20, argv[1], round < -16)) continue;
        std::printf("round %d ran the old code\n", round);
        return 1;
    }
    std::printf("%ld\n", heap_bytes() - before);
}
