sources += files(
  'context.cpp', 'cu_link.cpp', 'driver.cpp', 'jit_settings.cpp', 'nvcc.cpp', 'nvjitlink.cpp', 'nvrtc.cpp',
  'ptxas.cpp', 'toolkit.cpp',
)
