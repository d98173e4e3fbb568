cuload_tool = executable(
  'cuload',
  files(
    'arguments.cpp', 'build.cpp', 'cache.cpp', 'check.cpp', 'depfile.cpp', 'doctor.cpp', 'embed.cpp',
    'identifiers.cpp', 'inspect.cpp', 'library.cpp', 'main.cpp', 'offsets.cpp', 'output.cpp', 'run.cpp', 'values.cpp',
  ),
  dependencies: [cuload_dep, fmt_dep, dependency('dl'), header_only['libxxhash'], header_only['CLI11'], header_only['nlohmann_json']],
  install: true,
  install_rpath: '$ORIGIN' / bindir_to_libdir,
)
meson.override_find_program('cuload', cuload_tool)
