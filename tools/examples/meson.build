example_includes = include_directories('../../kernels/examples')

executable('video_filter', 'video_filter.cpp', include_directories: example_includes, dependencies: [cuload_dep, cudart])
executable('coral', 'coral.cpp', dependencies: cuload_dep)

executable('heat', 'heat.cpp', host_objects['heat'], dependencies: [cuload_program_dep, cudart])
executable('effects', 'effects.cpp', dependencies: [cuload_dep, cudart])
add_languages('c', native: false)
executable('scale', 'scale.c', dependencies: cuload_c_dep, override_options: 'c_std=c99')

cufft = cpp.find_library('cufft', dirs: cuda_libraries, required: false)
if cufft.found() and cpp.has_header_symbol('cufftXt.h', 'cufftXtSetJITCallback', dependencies: cuda_headers)
  executable('fft_callback', 'fft_callback.cpp', dependencies: [cuload_dep, cudart, cufft])
endif
