/* Every function and option of cuload 0.2's C interface, in C99. It must build without a warning and give the same
 * answers with every later release, so it is never edited. Its one argument is the folder that it lies in, and it
 * writes files into the current one. */
#include <cuload/cuload.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : fail(__LINE__, #__VA_ARGS__))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static cuload_error* error;

static void fail(int line, const char* condition) {
    printf("%d: %s\n%s\n", line, condition, cuload_error_what(error));
    exit(1);
}

static bool same(const char* a, const char* b) { return a != NULL && strcmp(a, b) == 0; }

static bool refused(const char* cause) {
    if (!same(cuload_error_cause(error), cause)) return false;
    cuload_error_free(error);
    error = NULL;
    return true;
}

static const char* save(const char* name, const char* text) {
    FILE* const file = fopen(name, "w");
    EXPECT(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
    return name;
}

static cuload_options* options_with(const char* key, const char* value) {
    cuload_options* const options = cuload_options_new();
    EXPECT(cuload_options_set(options, key, value, &error));
    return options;
}

static void every_option(void) {
    static const char* const settings[][2] = {{"arch", "sm_90"},
                                              {"driver", "13.0"},
                                              {"require", "shade"},
                                              {"all", NULL},
                                              {"image", "0"},
                                              {"limit", "entries=9"},
                                              {"strict", "true"},
                                              {"include", "."},
                                              {"I", "."},
                                              {"define", "A=1"},
                                              {"D", "B"},
                                              {"std", "20"},
                                              {"instantiate", "k<int>"},
                                              {"nvrtc", "-DC"},
                                              {"compiler", "nvcc"},
                                              {"ptx", "1"},
                                              {"lto", "0"},
                                              {"relocatable", "false"},
                                              {"O", "2"},
                                              {"max-registers", "32"},
                                              {"line-info", NULL},
                                              {"debug", NULL},
                                              {"G", NULL},
                                              {"threads", "1"},
                                              {"j", "1"},
                                              {"device", "0"},
                                              {"kernel", "shade"},
                                              {"per-kernel", NULL},
                                              {"on-demand", NULL},
                                              {"watch", "false"},
                                              {"reset", "level"},
                                              {"detach-handles", NULL},
                                              {"start-broken", NULL}};
    cuload_options* const options = cuload_options_new();
    for (size_t i = 0; i < COUNT(settings); ++i)
        EXPECT(cuload_options_set(options, settings[i][0], settings[i][1], &error));
    EXPECT(!cuload_options_set(options, "no such key", "1", &error) && refused("invalid_argument"));
    cuload_options_free(options);
}

static void images(const char* cubin) {
    cuload_options* const sm_90 = options_with("arch", "sm_90");
    cuload_options* const sm_80 = options_with("arch", "sm_80");
    EXPECT(cuload_options_set(sm_90, "driver", "13.0", &error) && cuload_options_set(sm_80, "driver", "13.0", &error));
    cuload_image* const read = cuload_image_from_file(cubin, NULL, &error);
    size_t size = 0;
    const void* const bytes = cuload_image_bytes(read, &size, &error);
    EXPECT(bytes != NULL && size == 5776);
    cuload_image* const image = cuload_image_from_bytes(bytes, size, "copy", NULL, &error);
    cuload_image_free(read);

    size_t count = 0;
    cuload_symbol kernel = CULOAD_SYMBOL_INIT;
    cuload_symbol variable = CULOAD_SYMBOL_INIT;
    EXPECT(cuload_image_symbol_count(image, &count, &error) && count == 2 &&
           same(cuload_image_warnings(image, &error), ""));
    EXPECT(cuload_image_symbol(image, 0, &kernel, &error) && cuload_image_symbol(image, 1, &variable, &error));
    EXPECT(same(kernel.kind, "kernel") && same(kernel.name, "shade") && same(kernel.symbol, "shade"));
    EXPECT(kernel.struct_size == sizeof kernel && kernel.param_count == 2 && kernel.param_sizes[0] == 16);
    EXPECT(kernel.required_block[0] == 0 && kernel.required_cluster[2] == 0 && !kernel.dynamic_shared);
    EXPECT(same(variable.kind, "variable") && same(variable.space, "constant") && same(variable.type, "unknown"));
    EXPECT(variable.size == 36 && !variable.internal);
    EXPECT(!cuload_image_symbol(image, 2, &variable, &error) && refused("out_of_range"));

    EXPECT(cuload_check(cubin, sm_90, &error) && cuload_check_image(image, sm_90, &error) && error == NULL);
    EXPECT(!cuload_check_image(image, sm_80, &error) && *cuload_error_hint(error) != 0);
    EXPECT(strstr(cuload_error_what(error), cuload_error_message(error)) && refused("wrong_architecture"));
    cuload_image_free(image);
    cuload_options_free(sm_80);
    cuload_options_free(sm_90);
}

static void compiling(void) {
    static const char caller[] = "__device__ int twice(int); __global__ void call(int* n) { *n = twice(*n); }";
    static const char callee[] = "__device__ int twice(int n) { return 2 * n; }";
    cuload_options* const whole = options_with("arch", "sm_90");
    cuload_options* const apart = options_with("arch", "sm_90");
    EXPECT(cuload_options_set(apart, "relocatable", NULL, &error));
    EXPECT(!cuload_compile("nonsense", "bad.cu", whole, &error) && strstr(cuload_error_log(error), "bad.cu"));
    EXPECT(refused("compile_failed"));

    cuload_image* const first = cuload_compile(caller, "caller.cu", apart, &error);
    cuload_image* const second = cuload_compile(callee, NULL, apart, &error);
    const cuload_image* const parts[] = {first, second};
    const char* const paths[] = {save("caller.cu", caller), save("callee.cu", callee)};
    cuload_image* const results[] = {cuload_link(parts, 2, whole, &error), cuload_build(paths, 2, whole, &error)};
    for (size_t i = 0; i < COUNT(results); ++i) {
        cuload_symbol call = CULOAD_SYMBOL_INIT;
        EXPECT(cuload_image_symbol(results[i], 0, &call, &error) && same(call.name, "call(int*)"));
        cuload_image_free(results[i]);
    }
    EXPECT(!cuload_link(parts, 1, whole, &error) && refused("undefined_symbol"));
    cuload_image_free(first);
    cuload_image_free(second);
    cuload_options_free(apart);
    cuload_options_free(whole);
}

/* The results are dropped on purpose: a later warn_unused_result would stop a build with -Werror. */
static void null_handles(void) {
    cuload_version();
    cuload_options_new();
    cuload_error_cause(NULL), cuload_error_message(NULL), cuload_error_hint(NULL), cuload_error_log(NULL),
        cuload_error_what(NULL);
    cuload_options_set(NULL, NULL, NULL, NULL), cuload_options_import(NULL, NULL, NULL, NULL);
    cuload_image_from_file(NULL, NULL, NULL), cuload_image_from_bytes(NULL, 0, NULL, NULL, NULL);
    cuload_compile(NULL, NULL, NULL, NULL), cuload_build(NULL, 0, NULL, NULL), cuload_link(NULL, 0, NULL, NULL);
    cuload_image_bytes(NULL, NULL, NULL), cuload_image_warnings(NULL, NULL);
    cuload_check(NULL, NULL, NULL), cuload_check_image(NULL, NULL, NULL);
    cuload_image_symbol_count(NULL, NULL, NULL), cuload_image_symbol(NULL, 0, NULL, NULL);
    cuload_module_load(NULL, NULL, NULL), cuload_module_load_image(NULL, NULL, NULL), cuload_module_image(NULL, NULL);
    cuload_module_global(NULL, NULL, NULL), cuload_module_kernel(NULL, NULL, NULL),
        cuload_module_prefetch(NULL, NULL, 0, NULL);
    cuload_global_write(NULL, NULL, 0, 0, NULL, NULL), cuload_global_read(NULL, NULL, 0, 0, NULL, NULL);
    cuload_global_write_async(NULL, NULL, 0, 0, NULL, NULL), cuload_global_size(NULL, NULL, NULL);
    cuload_global_address(NULL, NULL), cuload_global_valid(NULL);
    cuload_kernel_launch(NULL, NULL, NULL, NULL, 0, NULL), cuload_kernel_symbol(NULL, NULL, NULL),
        cuload_kernel_valid(NULL);
    cuload_plugin_load(NULL, 0, NULL, NULL), cuload_plugin_module(NULL, NULL);
    cuload_plugin_poll(NULL, NULL, NULL), cuload_plugin_reload(NULL, NULL);
    cuload_event_error(NULL), cuload_event_message(NULL), cuload_event_generation(NULL),
        cuload_event_list(NULL, NULL, NULL);
    cuload_error_free(NULL), cuload_options_free(NULL), cuload_image_free(NULL), cuload_module_free(NULL);
    cuload_global_free(NULL), cuload_kernel_free(NULL), cuload_plugin_free(NULL), cuload_event_free(NULL);

    EXPECT(strchr(cuload_version(), '.') && same(cuload_error_cause(NULL), "") && same(cuload_event_message(NULL), ""));
    EXPECT(!cuload_global_valid(NULL) && !cuload_kernel_valid(NULL) && cuload_event_generation(NULL) == 0);
    EXPECT(!cuload_module_image(NULL, &error) && refused("invalid_argument"));
}

static void launching(cuload_module* owner, const char* source) {
    cuload_image* const image = cuload_compile("__device__ float out;", "out.cu", NULL, &error);
    cuload_module* const storage = cuload_module_load_image(image, NULL, &error);
    cuload_global* const out = cuload_module_global(storage, "out", &error);
    cuload_global* const scene = cuload_module_global(owner, "scene", &error);
    cuload_kernel* const shade = cuload_module_kernel(owner, "shade", &error);
    cuload_image* const loaded = cuload_module_image(owner, &error);
    /* Handles keep their module loaded. */
    cuload_module_free(owner);
    cuload_module_free(storage);
    cuload_image_free(image);

    size_t size = 0;
    cuload_symbol symbol = CULOAD_SYMBOL_INIT;
    EXPECT(cuload_global_valid(scene) && cuload_global_size(scene, &size, &error) && size == 36);
    EXPECT(cuload_kernel_valid(shade) && cuload_kernel_symbol(shade, &symbol, &error) && symbol.param_count == 2);
    EXPECT(cuload_image_symbol(loaded, 0, &symbol, &error) && same(symbol.name, "shade"));

    float lamp[4] = {4, 0, 0, 0};
    void* address = cuload_global_address(out, &error);
    void* const arguments[] = {lamp, &address};
    const size_t sizes[] = {sizeof lamp, sizeof address};
    cuload_launch launch = CULOAD_LAUNCH_INIT;
    EXPECT(launch.struct_size == sizeof launch && launch.grid[0] == 1 && launch.block[1] == 1 &&
           launch.cluster[2] == 1);
    EXPECT(launch.shared_bytes == 0 && launch.stream == NULL && !launch.cooperative);
    float green = 2;
    float result = 0;
    EXPECT(cuload_global_write(scene, &green, sizeof green, 24, NULL, &error));
    EXPECT(cuload_kernel_launch(shade, &launch, arguments, sizes, 2, &error));
    EXPECT(cuload_global_read(out, &result, sizeof result, 0, NULL, &error) && result == 8);
    green = 3;
    EXPECT(cuload_global_write_async(scene, &green, sizeof green, 24, NULL, &error));
    EXPECT(cuload_kernel_launch(shade, &launch, arguments, sizes, 2, &error));
    EXPECT(cuload_global_read(out, &result, sizeof result, 0, NULL, &error) && result == 12);
    EXPECT(!cuload_kernel_launch(shade, &launch, arguments, sizes, 1, &error) && refused("type_mismatch"));

    const char* const names[] = {"shade"};
    cuload_options* const lazily = options_with("on-demand", NULL);
    cuload_module* const lazy = cuload_module_load(source, lazily, &error);
    EXPECT(cuload_module_prefetch(lazy, names, 1, &error) && cuload_module_prefetch(lazy, NULL, 0, &error));
    cuload_kernel* const fetched = cuload_module_kernel(lazy, "shade", &error);
    EXPECT(cuload_kernel_valid(fetched));
    cuload_kernel_free(fetched);
    cuload_module_free(lazy);
    cuload_options_free(lazily);
    cuload_image_free(loaded);
    cuload_kernel_free(shade);
    cuload_global_free(scene);
    cuload_global_free(out);
}

static void reloading(void) {
    const char* const path = save("plugin.cu", "__device__ int level = 7; __device__ int goes;");
    cuload_options* const options = options_with("watch", "false");
    cuload_plugin* const plugin = cuload_plugin_load(&path, 1, options, &error);
    cuload_module* const code = cuload_plugin_module(plugin, &error);
    cuload_global* const level = cuload_module_global(code, "level", &error);
    int value = 40;
    cuload_event* event = NULL;
    EXPECT(cuload_global_write(level, &value, sizeof value, 0, NULL, &error));
    EXPECT(cuload_plugin_poll(plugin, &event, &error) && event == NULL);

    save(path, "__device__ int level = 7; __device__ int comes;");
    event = cuload_plugin_reload(plugin, &error);
    EXPECT(cuload_event_error(event) == NULL && cuload_event_generation(event) == 2 &&
           *cuload_event_message(event) != 0);
    static const char* const lists[][2] = {{"carried", "level\n"}, {"added", "comes\n"}, {"dropped", "goes\n"},
                                           {"migrated", ""},       {"reset", ""},        {"detached", ""},
                                           {"warnings", ""}};
    for (size_t i = 0; i < COUNT(lists); ++i) EXPECT(same(cuload_event_list(event, lists[i][0], &error), lists[i][1]));
    cuload_event_free(event);
    save(path, "nonsense");
    event = cuload_plugin_reload(plugin, &error);
    EXPECT(same(cuload_error_cause(cuload_event_error(event)), "compile_failed") &&
           cuload_event_generation(event) == 2);
    cuload_event_free(event);

    EXPECT(cuload_options_import(options, "total", level, &error));
    save("count.cu", "extern __device__ int total; __global__ void count() { ++total; }");
    cuload_module* const guest = cuload_module_load("count.cu", options, &error);
    cuload_kernel* const count = cuload_module_kernel(guest, "count", &error);
    const cuload_launch launch = CULOAD_LAUNCH_INIT;
    EXPECT(cuload_kernel_launch(count, &launch, NULL, NULL, 0, &error));
    EXPECT(cuload_global_read(level, &value, sizeof value, 0, NULL, &error) && value == 41);
    cuload_plugin_free(plugin);
    cuload_module_free(code);
    cuload_module_free(guest);
    cuload_kernel_free(count);
    cuload_global_free(level);
    cuload_options_free(options);
}

int main(int argc, char** argv) {
    char cubin[4096];
    char source[4096];
    EXPECT(argc == 2);
    snprintf(cubin, sizeof cubin, "%s/scene.cubin", argv[1]);
    snprintf(source, sizeof source, "%s/scene.cu", argv[1]);
    every_option();
    images(cubin);
    compiling();
    null_handles();
    puts("host: ok");

    cuload_module* const code = cuload_module_load(source, NULL, &error);
    if (code == NULL && refused("no_driver")) return 0;
    EXPECT(code != NULL);
    launching(code, source);
    reloading();
    puts("device: ok");
    return 0;
}
