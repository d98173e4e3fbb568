example_includes = include_directories('../../kernels/examples')

executable('video_filter', 'video_filter.cpp', include_directories: example_includes, dependencies: [cuload_dep, cudart])
executable('coral', 'coral.cpp', dependencies: cuload_dep)

cufft = cpp.find_library('cufft', dirs: cuda_libraries, required: false)
if cufft.found() and cpp.has_header_symbol('cufftXt.h', 'cufftXtSetJITCallback', dependencies: cuda_headers)
  executable('fft_callback', 'fft_callback.cpp', dependencies: [cuload_dep, cudart, cufft])
endif
