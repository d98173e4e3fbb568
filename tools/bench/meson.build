# The baselines call the driver directly, so the benchmark is built only where there is one, or its stub, to link with.
stub_folders = []
foreach folder : cuda_libraries
  stub_folders += folder / 'stubs'
endforeach
libcuda = cpp.find_library('cuda', dirs: stub_folders, required: false)
if libcuda.found()
  executable(
    'bench',
    files('allocations.cpp', 'any_file.cpp', 'cold_loads.cpp', 'exec.cpp', 'hot_path.cpp', 'live.cpp', 'main.cpp',
          'measure.cpp', 'on_demand.cpp', 'reading.cpp', 'reloads.cpp', 'types.cpp', 'warm_loads.cpp'),
    host_objects['edited'], host_objects['small'],
    dependencies: [cuload_live_dep, cudart, libcuda, fmt_dep, dependency('dl')],
  )
endif
