project('app', 'cpp', default_options: ['cpp_std=c++20'])

cuload = dependency('cuload', fallback: 'cuload')
scale_header = custom_target(
  input: 'scale.cu',
  output: 'scale.cuload.hpp',
  depfile: 'scale.d',
  command: [find_program('cuload'), 'embed', '@INPUT@', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'],
)
executable('app', 'main.cpp', scale_header, dependencies: cuload)
