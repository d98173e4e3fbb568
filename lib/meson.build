sources = files(
  'support/background.cpp',
  'support/bytes.cpp',
  'support/demangle.cpp',
  'support/encoding.cpp',
  'support/error.cpp',
  'support/files.cpp',
  'support/handle.cpp',
  'support/hash.cpp',
  'support/log.cpp',
  'support/manglings.cpp',
  'support/names.cpp',
  'support/parallel.cpp',
  'support/process.cpp',
  'support/reader.cpp',
  'support/results.cpp',
  'support/spelling.cpp',
  'support/text.cpp',
  'support/workers.cpp',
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
  'image/image_file.cpp',
  'image/impostors.cpp',
  'image/interfaces.cpp',
  'image/layout_decoder.cpp',
  'image/layout_record.cpp',
  'image/lookup.cpp',
  'image/lto.cpp',
  'image/ptx/declarations.cpp',
  'image/ptx/expression.cpp',
  'image/ptx/function_pointers.cpp',
  'image/ptx/initialiser.cpp',
  'image/ptx/launch_needs.cpp',
  'image/ptx/lexer.cpp',
  'image/ptx/outline.cpp',
  'image/ptx/text.cpp',
  'image/ptx/uses.cpp',
  'image/read.cpp',
  'image/releases.cpp',
  'image/search.cpp',
  'image/statics.cpp',
  'image/symbol_index.cpp',
  'image/symbols.cpp',
  'image/target.cpp',
  'diagnose/compile_errors.cpp',
  'diagnose/hints.cpp',
  'diagnose/launch_errors.cpp',
  'diagnose/layout.cpp',
  'diagnose/library_verdict.cpp',
  'diagnose/link_errors.cpp',
  'diagnose/load_errors.cpp',
  'diagnose/logs.cpp',
  'diagnose/ptx_errors.cpp',
  'diagnose/ptx_limits.cpp',
  'diagnose/reload_errors.cpp',
  'diagnose/selection.cpp',
  'diagnose/types.cpp',
  'cuda/abilities.cpp',
  'cuda/context.cpp',
  'cuda/cu_link.cpp',
  'cuda/driver.cpp',
  'cuda/jit_settings.cpp',
  'cuda/nvcc.cpp',
  'cuda/nvjitlink.cpp',
  'cuda/nvrtc.cpp',
  'cuda/ptxas.cpp',
  'cuda/shared_library.cpp',
  'cuda/toolkit.cpp',
  'jit/artifact.cpp',
  'jit/assemble.cpp',
  'jit/build.cpp',
  'jit/build_lock.cpp',
  'jit/cache.cpp',
  'jit/cache_folder.cpp',
  'jit/check.cpp',
  'jit/check_options.cpp',
  'jit/dependency.cpp',
  'jit/device_runtime.cpp',
  'jit/imports.cpp',
  'jit/inputs.cpp',
  'jit/library.cpp',
  'jit/link.cpp',
  'jit/lto_symbols.cpp',
  'jit/partition.cpp',
  'jit/pieces.cpp',
  'jit/plan/flags.cpp',
  'jit/plan/link.cpp',
  'jit/plan/plan.cpp',
  'jit/plan/ptx.cpp',
  'jit/plan/source.cpp',
  'jit/pointer_table.cpp',
  'jit/prepare.cpp',
  'jit/source/compilation.cpp',
  'jit/source/compile.cpp',
  'jit/source/directives.cpp',
  'jit/source/header_trace.cpp',
  'jit/source/includes.cpp',
  'jit/source/instances.cpp',
  'jit/source/options.cpp',
  'jit/source/precompiled.cpp',
  'jit/source/stand_ins.cpp',
  'jit/split.cpp',
  'jit/steps.cpp',
  'jit/subset.cpp',
  'jit/system.cpp',
  'jit/targets.cpp',
  'runtime/attributes.cpp',
  'runtime/batch.cpp',
  'runtime/binding.cpp',
  'runtime/borrowed.cpp',
  'runtime/buffer.cpp',
  'runtime/capture.cpp',
  'runtime/compiled.cpp',
  'runtime/copies.cpp',
  'runtime/graph_node.cpp',
  'runtime/imports.cpp',
  'runtime/instance.cpp',
  'runtime/kernel.cpp',
  'runtime/launch.cpp',
  'runtime/module.cpp',
  'runtime/on_demand.cpp',
  'runtime/piece_compiler.cpp',
  'runtime/program.cpp',
  'runtime/program_unit.cpp',
  'runtime/region.cpp',
  'runtime/resource.cpp',
  'runtime/scope.cpp',
  'runtime/slot.cpp',
  'runtime/swap.cpp',
  'runtime/transfer.cpp',
  'runtime/unit.cpp',
  'reload/carry.cpp',
  'reload/carry_rules.cpp',
  'reload/event.cpp',
  'reload/plugin.cpp',
  'reload/rebuilder.cpp',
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
  cpp_args: ['-DCULOAD_VERSION="@0@"'.format(meson.project_version()), '-DCULOAD_BUILD_TOOLKIT="@0@"'.format(cuda_root),
             '-fno-semantic-interposition'],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  install: true,
)

cuload_dep = declare_dependency(include_directories: public_includes, link_with: libcuload)
meson.override_dependency('cuload', cuload_dep)

# The C interface is a library of its own, whose soname outlives that of the C++ one.
c_soversion = '1'
libcuload_c = library(
  'cuload-c', files('c/errors.cpp', 'c/images.cpp', 'c/modules.cpp', 'c/options.cpp', 'c/plugins.cpp'),
  soversion: c_soversion,
  dependencies: cuload_dep,
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'c/exports.map',
  link_depends: 'c/exports.map',
  install: true,
  install_rpath: '$ORIGIN',
)
cuload_c_dep = declare_dependency(include_directories: public_includes, link_with: libcuload_c)
meson.override_dependency('cuload-c', cuload_c_dep)

# cuload::program goes into the user's own binary, where the linker sends the CUDA runtime's registrations through it.
program_link_options = ['--undefined=__wrap___cudaRegisterFatBinary']
foreach call : ['RegisterFatBinary', 'UnregisterFatBinary', 'RegisterVar', 'RegisterManagedVar', 'RegisterFunction']
  program_link_options += '--wrap=__cuda' + call
endforeach
program_link_args = []
foreach option : program_link_options
  program_link_args += '-Wl,' + option
endforeach
libprogram = static_library(
  'cuload-program', 'program/wrappers.cpp',
  include_directories: public_includes,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['b_lto=false', 'b_sanitize=none'],
  pic: true,
  install: true,
)
cuload_program_dep = declare_dependency(link_with: libprogram, link_args: program_link_args, dependencies: cuload_dep)
meson.override_dependency('cuload-program', cuload_program_dep)

# For the tests, which also reach what the shared library hides.
cuload_internals = declare_dependency(
  include_directories: [public_includes, private_includes],
  link_with: static_library(
    'cuload-internals',
    objects: [libcuload.extract_all_objects(recursive: false), libcuload_c.extract_all_objects(recursive: false)],
    build_by_default: false,
  ),
  dependencies: private_dependencies,
)
