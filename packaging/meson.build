install_subdir('../include/cuload', install_dir: get_option('includedir'))

# Spelt out, since meson would make a consumer need the pkg-config files and the flags of every private dependency.
import('pkgconfig').generate(
  name: 'cuload',
  libraries: ['-L${libdir}', '-lcuload'],
  libraries_private: ['-lspdlog', '-lfmt', '-lzstd', '-llz4', '-ldl', '-pthread'] + demangler_args,
  description: 'Loads CUDA device code, and hands out typed handles to its variables and kernels',
)

cmake_dir = get_option('libdir') / 'cmake/cuload'
cmake_values = {'VERSION': meson.project_version(), 'LIBRARY': 'libcuload.so.' + soversion}
foreach folder : ['bindir', 'includedir', 'libdir']
  path = run_command(relative_path, prefix / cmake_dir, prefix / get_option(folder), check: true).stdout().strip()
  cmake_values += {folder.to_upper(): path}
endforeach

# The CMake package describes the shared library, which needs nothing else to link.
if get_option('default_library') != 'static'
  foreach name : ['cuload-config.cmake', 'cuload-config-version.cmake']
    configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
  endforeach
  install_data('cuload-embed.cmake', install_dir: cmake_dir)
endif
