install_subdir('../include/cuload', install_dir: get_option('includedir'))

install_subdir('notices', install_dir: get_option('datadir') / 'doc/cuload')

# nvcc does not take -Wl, and build tools drop a repeated -Xlinker. So a package gives one, and this file has the rest.
link_files = {'program': program_link_options, 'live': live_link_options}
if has_static
  link_files += {'program-static': program_link_options + '--gc-sections', 'live-static': live_link_options + '--gc-sections'}
endif
foreach name, options : link_files
  configure_file(
    output: 'cuload-@0@.link'.format(name),
    command: ['printf', '%s\\n', ' -Xlinker '.join(options)],
    capture: true,
    install: true,
    install_dir: get_option('libdir'),
  )
endforeach

# Spelt out, since meson would make a consumer need the pkg-config files and the flags of every private dependency.
# Name: [description, options, libraries, what only a static link needs of cuload's, and of the system's]
pkgconfig_files = {
  'cuload': ['Loads CUDA device code, and hands out typed handles to its variables and kernels',
             [], ['cuload'], [], ['-ldl', '-lpthread']],
  'cuload-c': ['The C interface of cuload', [], ['cuload-c'], ['cuload'], ['-lstdc++', '-lm', '-ldl', '-lpthread']],
  'cuload-program': ['cuload, with the variables and kernels that were compiled into the program itself',
                     ['-Xlinker', '@${libdir}/cuload-program.link', '-lcuload-program'], ['cuload'], [],
                     ['-lstdc++', '-lm', '-ldl', '-lpthread']],
  'cuload-live': ['Lets the kernels of a running CUDA program be edited',
                  ['-Xlinker', '@${libdir}/cuload-live.link', '-lcuload-live', '-lcuload-program'], ['cuload'], [],
                  ['-lstdc++', '-lm', '-ldl', '-lpthread']],
}
pkgconfig = import('pkgconfig')
foreach name, file : pkgconfig_files
  # Of two packages' -Xlinker, pkgconf keeps both only if the first follows a flag of another kind. Hence this macro.
  start = ['-L${libdir}', '-DCULOAD_LINKS_' + name.underscorify().to_upper()]
  shared = (file[1].length() == 0 ? [start[0]] : start) + file[1]
  # A static program then carries only what it can reach.
  static = start + ['-Xlinker', file[1].length() == 0 ? '--gc-sections' : file[1][1].replace('.link', '-static.link')]
  foreach option : file[1]
    static += option.startswith('-l') ? option : []
  endforeach
  private = []
  foreach library : file[2]
    shared += '-l' + library
  endforeach
  foreach library : file[3]
    private += '-l' + library
  endforeach
  # The linker prefers a shared library that lies beside an archive, so these name the archives themselves.
  foreach library : file[2] + file[3]
    static += '-l:lib@0@.a'.format(library)
  endforeach
  # Even under -Bstatic the system's libraries must stay shared, or the driver cannot be opened.
  private += ','.join(['-Wl', '--push-state', '-Bdynamic'] + file[4] + '--pop-state')
  if has_shared
    pkgconfig.generate(name: name, description: file[0], libraries: shared, libraries_private: private)
  else
    pkgconfig.generate(name: name, description: file[0], libraries: static + file[4])
  endif
  if has_static
    pkgconfig.generate(name: name + '-static', description: file[0], libraries: static + file[4])
  endif
endforeach

cmake_dir = get_option('libdir') / 'cmake/cuload'
cmake_values = {
  'VERSION': meson.project_version(),
  'LIBRARY': 'libcuload.so.' + soversion,
  'C_LIBRARY': 'libcuload-c.so.' + c_soversion,
  'HAS_SHARED': has_shared.to_string(),
  'HAS_STATIC': has_static.to_string(),
  'PROGRAM_LINK_OPTIONS': 'LINKER:' + ';LINKER:'.join(program_link_options),
  'LIVE_LINK_OPTIONS': 'LINKER:' + ';LINKER:'.join(live_link_options),
}
foreach folder : ['bindir', 'includedir', 'libdir']
  path = run_command(relative_path, prefix / cmake_dir, prefix / get_option(folder), check: true).stdout().strip()
  cmake_values += {folder.to_upper(): path}
endforeach

foreach name : ['cuload-config.cmake', 'cuload-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
endforeach
install_data('cuload-embed.cmake', install_dir: cmake_dir)
