sources += files(
  'compile_errors.cpp', 'compile_warnings.cpp', 'launch_errors.cpp', 'layout.cpp', 'link_errors.cpp', 'load_errors.cpp', 'logs.cpp',
  'ptx_errors.cpp', 'ptx_limits.cpp', 'reload_errors.cpp', 'types.cpp',
)
