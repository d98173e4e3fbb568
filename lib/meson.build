sources = files(
  'support/bytes.cpp',
  'support/demangle.cpp',
  'support/encoding.cpp',
  'support/error.cpp',
  'support/files.cpp',
  'support/handle.cpp',
  'support/hash.cpp',
  'support/log.cpp',
  'support/names.cpp',
  'support/parallel.cpp',
  'support/process.cpp',
  'support/reader.cpp',
  'support/results.cpp',
  'support/text.cpp',
  'image/archive.cpp',
  'image/build_record.cpp',
  'image/compatibility.cpp',
  'image/containers.cpp',
  'image/cubin.cpp',
  'image/cubin_symbols.cpp',
  'image/elf.cpp',
  'image/fatbin.cpp',
  'image/image.cpp',
  'image/image_data.cpp',
  'image/impostors.cpp',
  'image/interfaces.cpp',
  'image/layout_record.cpp',
  'image/lookup.cpp',
  'image/lto.cpp',
  'image/ptx/declarations.cpp',
  'image/ptx/function_pointers.cpp',
  'image/ptx/initialiser.cpp',
  'image/ptx/lexer.cpp',
  'image/ptx/outline.cpp',
  'image/ptx/text.cpp',
  'image/read.cpp',
  'image/releases.cpp',
  'image/symbols.cpp',
  'image/target.cpp',
  'diagnose/compile_errors.cpp',
  'diagnose/hints.cpp',
  'diagnose/launch_errors.cpp',
  'diagnose/layout.cpp',
  'diagnose/link_errors.cpp',
  'diagnose/load_errors.cpp',
  'diagnose/logs.cpp',
  'diagnose/ptx_errors.cpp',
  'diagnose/ptx_limits.cpp',
  'diagnose/selection.cpp',
  'diagnose/types.cpp',
  'cuda/context.cpp',
  'cuda/cu_link.cpp',
  'cuda/driver.cpp',
  'cuda/jit_settings.cpp',
  'cuda/nvjitlink.cpp',
  'cuda/nvrtc.cpp',
  'cuda/ptxas.cpp',
  'cuda/shared_library.cpp',
  'cuda/toolkit.cpp',
  'jit/artifact.cpp',
  'jit/cache.cpp',
  'jit/cache_folder.cpp',
  'jit/check.cpp',
  'jit/compile.cpp',
  'jit/device_runtime.cpp',
  'jit/header_trace.cpp',
  'jit/includes.cpp',
  'jit/link.cpp',
  'jit/linker.cpp',
  'jit/lto_symbols.cpp',
  'jit/per_kernel.cpp',
  'jit/prepare.cpp',
  'jit/ptx_route.cpp',
  'jit/ptx_version.cpp',
  'jit/split.cpp',
  'jit/subset.cpp',
  'jit/system.cpp',
  'jit/targets.cpp',
  'runtime/attributes.cpp',
  'runtime/batch.cpp',
  'runtime/buffer.cpp',
  'runtime/capture.cpp',
  'runtime/code.cpp',
  'runtime/kernel.cpp',
  'runtime/module.cpp',
  'runtime/region.cpp',
  'runtime/resident.cpp',
  'runtime/scope.cpp',
  'runtime/slot.cpp',
  'runtime/swap.cpp',
  'reload/carry.cpp',
  'reload/carry_rules.cpp',
  'reload/event.cpp',
  'reload/plugin.cpp',
  'reload/rebuilder.cpp',
  'reload/sources.cpp',
  'reload/watcher.cpp',
)

layout_header = configure_file(
  input: '../include/cuload/layout.cuh',
  output: 'layout_cuh.inc',
  command: ['sed', '-e', '1s/^/R"cuload(/', '-e', '$s/$/)cuload"/', '@INPUT@'],
  capture: true,
)

linked_dependencies = [
  dependency('spdlog', include_type: 'system'),
  dependency('fmt', include_type: 'system'),
  dependency('libzstd'),
  dependency('liblz4'),
  dependency('threads'),
  dependency('dl'),
]
# The shared libstdc++ does not export this. It is named first so that the archive supplies nothing else.
demangler_args = ['-lstdc++', '-lsupc++']
if cpp.has_function('__gcclibcxx_demangle_callback', args: demangler_args)
  linked_dependencies += declare_dependency(compile_args: '-DCULOAD_HAS_DEMANGLE_CALLBACK', link_args: demangler_args)
else
  demangler_args = []
endif
private_dependencies = linked_dependencies + [cuda_headers, header_only['libxxhash'], header_only['nlohmann_json']]
private_includes = include_directories('.')

# Raise this, and the version in exports.map, when a release changes a public layout or an exported symbol.
soversion = '1'

libcuload = library(
  'cuload', sources,
  soversion: soversion,
  cpp_pch: 'pch/precompiled.hpp',
  include_directories: [public_includes, private_includes],
  dependencies: private_dependencies,
  cpp_args: ['-DCULOAD_VERSION="@0@"'.format(meson.project_version()), '-DCULOAD_BUILD_TOOLKIT="@0@"'.format(cuda_root)],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  install: true,
)

cuload_dep = declare_dependency(include_directories: public_includes, link_with: libcuload)
meson.override_dependency('cuload', cuload_dep)

# For the tests, which also reach what the shared library hides.
cuload_internals = declare_dependency(
  include_directories: [public_includes, private_includes],
  link_with: static_library('cuload-internals', objects: libcuload.extract_all_objects(recursive: false), build_by_default: false),
  dependencies: private_dependencies,
)
