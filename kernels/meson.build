# Device code for the examples, the tests and the benchmark, all built by the toolkit's own nvcc.
nvcc_command = [nvcc, '-std=c++17', '-Wno-deprecated-gpu-targets', '-I', meson.project_source_root() / 'include']

ptx = ['-ptx', '-arch=compute_75']
cubin = ['-cubin', '-arch=sm_90']
sm_90 = ['-gencode', 'arch=compute_90,code=sm_90']
portable = ['-gencode', 'arch=compute_75,code=compute_75']
lto = ['-fatbin', '-gencode', 'arch=compute_75,code=lto_75', '-rdc=true']
compress = ['-Xfatbin', '-compress-all']
# CUDA 13 chooses zstd unless asked for speed; earlier releases choose LZ4, and before 12.8 have nothing else.
has_modes = run_command(nvcc, '--help', check: true).stdout().contains('--compress-mode')

# Output: [source, flags]
images = {}
if wanted['examples']
  images += {
    'video_filter.ptx': ['examples/video_filter.cu', ptx],
    'video_filter.cubin': ['examples/video_filter.cu', cubin],
    'video_filter.fatbin': ['examples/video_filter.cu', ['-fatbin'] + sm_90 + portable],
  }
endif
if wanted['tests']
  images += {
    'basic.ptx': ['tests/basic.cu', ptx],
    'basic.cubin': ['tests/basic.cu', cubin],
    'basic.fatbin': ['tests/basic.cu', ['-fatbin'] + sm_90 + portable],
    'limited.fatbin': ['tests/hungry.cu', ['-fatbin', '-maxrregcount=32', '--fmad=false'] + portable],
    'hungry.fatbin': ['tests/hungry.cu', ['-fatbin'] + portable],
    'basic_debug.ptx': ['tests/basic.cu', ptx + ['-G']],
    'basic_sm80.cubin': ['tests/basic.cu', ['-cubin', '-arch=sm_80']],
    'basic_sm90a.cubin': ['tests/basic.cu', ['-cubin', '-arch=sm_90a']],
    'basic_fallback.fatbin': ['tests/basic.cu', ['-fatbin', '-gencode', 'arch=compute_80,code=sm_80'] + portable],
    'basic_elsewhere.fatbin': ['tests/basic.cu', ['-fatbin', '-gencode', 'arch=compute_75,code=sm_75', '-gencode', 'arch=compute_90,code=compute_90']],
    'basic_lz4.fatbin': ['tests/basic.cu', ['-fatbin'] + sm_90 + portable + compress + (has_modes ? ['--compress-mode=speed'] : [])],
    'basic_zstd.fatbin': ['tests/basic.cu', ['-fatbin'] + sm_90 + portable + compress + (has_modes ? ['--compress-mode=size'] : [])],
    'basic_rdc.cubin': ['tests/basic.cu', cubin + ['-rdc=true']],
    'basic_lto.fatbin': ['tests/basic.cu', lto],
    'basic.o': ['tests/basic.cu', ['-c', '-Xcompiler', '-fPIC'] + sm_90 + portable],
    'basic_flto.o': ['tests/basic.cu', ['-c', '-Xcompiler', '-flto'] + sm_90],
    'padding.o': ['tests/padding.cpp', ['-c', '-Xcompiler', '-fPIC']],
    'names.ptx': ['tests/names.cu', ptx],
    'names.cubin': ['tests/names.cu', cubin],
    'names_rdc.cubin': ['tests/names.cu', cubin + ['-rdc=true']],
    'launches.fatbin': ['tests/launches.cu', ['-fatbin'] + sm_90 + portable],
    'variables.ptx': ['tests/variables.cu', ptx],
    'variables.cubin': ['tests/variables.cu', cubin],
    'variables.fatbin': ['tests/variables.cu', ['-fatbin'] + sm_90 + portable],
    'variables_lto.fatbin': ['tests/variables.cu', lto],
    'caller.ptx': ['tests/caller.cu', ptx + ['-rdc=true']],
    'caller.cubin': ['tests/caller.cu', cubin + ['-rdc=true']],
    'callee.ptx': ['tests/callee.cu', ptx + ['-rdc=true']],
    'callee_whole.ptx': ['tests/callee.cu', ptx],
    'callee.o': ['tests/callee.cu', ['-dc', '-Xcompiler', '-fPIC'] + sm_90 + portable],
    'callee.fatbin': ['tests/callee.cu', ['-fatbin', '-rdc=true', '--no-compress'] + sm_90 + portable],
    'callee_whole.o': ['tests/callee.cu', ['-c', '-Xcompiler', '-fPIC'] + sm_90],
    'caller.o': ['tests/caller.cu', ['-dc', '-Xcompiler', '-fPIC'] + sm_90],
    'parent.ptx': ['tests/parent.cu', ptx + ['-rdc=true']],
    'features.ptx': ['tests/features.cu', ptx],
    'features_lines.ptx': ['tests/features.cu', ptx + ['-lineinfo']],
    'layouts.ptx': ['tests/layouts.cu', ptx],
    'layouts_rdc.cubin': ['tests/layouts.cu', cubin + ['-rdc=true']],
    'sharing.ptx': ['tests/sharing.cu', ptx],
    'fft_callback.fatbin': ['examples/fft_callback.cu', lto],
  }
endif

device_files = {}
foreach output, recipe : images
  device_files += {output: custom_target(
    output,
    input: recipe[0],
    output: output,
    command: nvcc_command + recipe[1] + ['@INPUT@', '-o', '@OUTPUT@'],
    depend_files: ['../include/cuload/layout.cuh', 'examples/video_filter.hpp'],
    build_by_default: true,
  )}
endforeach

# Programs find their device code beside the build, in ../kernels, and some compile it themselves.
foreach source : ['examples/coral.cu', 'examples/fft_callback.cu', 'examples/heat.cu', 'bench/edited.cu', 'bench/small.cu',
                  'tests/basic.cu', 'tests/caller.cu', 'tests/callee.cu', 'tests/features.cu', 'tests/layouts.cu', 'tests/parent.cu', 'tests/variables.cu']
  device_files += {source: fs.copyfile(source)}
endforeach

if wanted['tests']
  foreach name : ['basic', 'callee']
    device_files += {name + '.a': custom_target(
      output: name + '.a',
      input: device_files[name + '.o'],
      command: [find_program('ar'), 'rcs', '@OUTPUT@', '@INPUT@'],
      build_by_default: true,
    )}
  endforeach
  device_files += {'basic_as_data.o': custom_target(
    output: 'basic_as_data.o',
    input: device_files['basic.cubin'],
    command: [find_program('ld'), '-r', '-b', 'binary', '-z', 'noexecstack', '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
  )}
  foreach output, objects : {'basic.so': ['basic.o'], 'padded.so': ['basic.o', 'padding.o'], 'two_units.so': ['basic.o', 'callee_whole.o'], 'linked.so': ['caller.o', 'callee.o']}
    inputs = []
    foreach object : objects
      inputs += device_files[object]
    endforeach
    device_files += {output: custom_target(
      output: output,
      input: inputs,
      # Without the runtime a library is small enough to cut at every byte, but nvcc makes no device link.
      command: nvcc_command + sm_90 + ['-shared', output == 'basic.so' ? '-cudart=none' : '-cudart=static', '-Xcompiler', '-fPIC',
                                       '-L', cuda_root / 'lib', '@INPUT@', '-o', '@OUTPUT@'],
      build_by_default: true,
    )}
  endforeach
endif

# The benchmark's workloads take a minute to compile: `ninja workloads`.
if wanted['examples']
  workloads = {}
  sources = {'cub': files('bench/cub_algorithms.cu'), 'small': files('bench/small.cu')}
  foreach name, kernels : {'many': '128', 'few': '8'}
    sources += {name: custom_target(output: name + '.cu', command: [find_program('bench/many_kernels.py'), kernels], capture: true)}
  endforeach
  foreach name, source : sources
    workloads += {name: custom_target(output: name + '.ptx', input: source, command: nvcc_command + ['-ptx', '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'])}
  endforeach
  # many.ptx as a program would embed it, in a library so that the benchmark itself builds without it.
  many_header = custom_target(output: 'many.hpp', input: workloads['many'], command: [cuload_tool, 'embed', '@INPUT@', '-o', '@OUTPUT@'])
  many_library = custom_target(
    output: 'many.so',
    input: ['bench/embedded.cpp.in', many_header],
    command: cpp.cmd_array() + ['-std=c++20', '-shared', '-fPIC', '-I', meson.project_source_root() / 'include', '-include', '@INPUT1@',
                                '-xc++', '@INPUT0@', '-o', '@OUTPUT@'],
  )
  programs = []
  foreach name, recipe : {'cub_from_ptx': ['cub_sort', portable], 'cub_from_cubin': ['cub_sort', sm_90],
                          'every_kernel': ['every_kernel', portable]}
    programs += custom_target(output: name, input: 'bench' / recipe[0] + '.cu', depend_files: 'bench/cub_algorithms.cu',
                              command: nvcc_command + recipe[1] + ['-L', cuda_root / 'lib', '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
  alias_target('workloads', workloads['cub'], workloads['small'], workloads['few'], many_library, programs)
  host_objects = {}
  foreach source : ['bench/edited.cu', 'bench/small.cu', 'examples/heat.cu']
    host_objects += {fs.stem(source): custom_target(
      input: source,
      output: fs.stem(source) + '.o',
      command: nvcc_command + sm_90 + portable + ['-c', '-Xcompiler', '-fPIC', '@INPUT@', '-o', '@OUTPUT@'],
    )}
  endforeach
endif

# The runtime API, which the examples and the GPU tests mix with cuload. Linked statically, it needs no driver to start.
cuda_libraries = [cuda_root / 'lib64', cuda_root / 'lib', cuda_include / '../lib']
# A cross build has none for its target, and leaves out the programs that need it.
cudart = meson.is_cross_build() ? disabler() : declare_dependency(
  dependencies: [cuda_headers, cpp.find_library('cudart_static', dirs: cuda_libraries), dependency('threads'), dependency('dl'),
                 cpp.find_library('rt', required: false)],
)
