install_subdir('../include/cuload', install_dir: get_option('includedir'))

# Spelt out, since meson would make a consumer need the pkg-config files and the flags of every private dependency.
pkgconfig = import('pkgconfig')
private_libraries = ['-lspdlog', '-lfmt', '-lzstd', '-llz4', '-ldl', '-pthread'] + demangler_args
pkgconfig.generate(
  name: 'cuload',
  libraries: ['-L${libdir}', '-lcuload-c', '-lcuload'],
  libraries_private: private_libraries,
  description: 'Loads CUDA device code, and hands out typed handles to its variables and kernels',
)
pkgconfig.generate(
  name: 'cuload-c',
  libraries: ['-L${libdir}', '-lcuload-c'],
  libraries_private: ['-lcuload'] + private_libraries + ['-lstdc++', '-lm'],
  description: 'The C interface of cuload',
)

# nvcc does not take -Wl, and pkg-config drops a repeated -Xlinker. So it gives one, and this file has the rest.
configure_file(
  output: 'cuload-program.link',
  command: ['printf', '%s\\n', ' -Xlinker '.join(program_link_options)],
  capture: true,
  install: true,
  install_dir: get_option('libdir'),
)
pkgconfig.generate(
  name: 'cuload-program',
  libraries: ['-L${libdir}', '-Xlinker', '@${libdir}/cuload-program.link', '-lcuload-program', '-lcuload'],
  libraries_private: private_libraries,
  description: 'cuload, with this_program(): the variables and kernels that were compiled into the program itself',
)

cmake_dir = get_option('libdir') / 'cmake/cuload'
cmake_values = {
  'VERSION': meson.project_version(),
  'LIBRARY': 'libcuload.so.' + soversion,
  'C_LIBRARY': 'libcuload-c.so.' + c_soversion,
  'PROGRAM_LINK_OPTIONS': 'LINKER:' + ';LINKER:'.join(program_link_options),
}
foreach folder : ['bindir', 'includedir', 'libdir']
  path = run_command(relative_path, prefix / cmake_dir, prefix / get_option(folder), check: true).stdout().strip()
  cmake_values += {folder.to_upper(): path}
endforeach

# The CMake package describes the shared libraries, which need nothing else to link.
if get_option('default_library') != 'static'
  foreach name : ['cuload-config.cmake', 'cuload-config-version.cmake']
    configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
  endforeach
  install_data('cuload-embed.cmake', install_dir: cmake_dir)
endif
