libarchive = dependency('libarchive', required: get_option('zip'), method: 'pkg-config',
                        static: get_option('static_libarchive'), include_type: 'system')

cuload_tool = executable(
  'cuload',
  files(
    'arguments.cpp', 'build.cpp', 'cache.cpp', 'check.cpp', 'depfile.cpp', 'doctor.cpp', 'embed.cpp',
    'identifiers.cpp', 'inspect.cpp', 'library.cpp', 'main.cpp', 'offsets.cpp', 'output.cpp', 'package.cpp', 'run.cpp',
    'spelling.cpp', 'unpack.cpp', 'values.cpp',
  ),
  exec_launcher,
  cpp_args: exec_args + (libarchive.found() ? ['-DCULOAD_HAS_LIBARCHIVE'] : []),
  dependencies: [cuload_dep, fmt_dep, libarchive, dependency('dl'), dependency('threads'),
                 header_only['libxxhash'], header_only['CLI11'], header_only['nlohmann_json']],
  override_options: get_option('by_folder') ? ['unity=on', 'unity_size=9'] : [],
  install: true,
  install_rpath: '$ORIGIN' / bindir_to_libdir,
)
meson.override_find_program('cuload', cuload_tool)
