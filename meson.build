project(
  'cuload', 'cpp',
  version: '0.4.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'optimization=2', 'debug=false', 'default_library=both',
                    'pkgconfig.relocatable=true'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')

add_project_arguments(
  cpp.get_supported_arguments('-Wshadow', '-Wconversion', '-Wsign-conversion', '-Wold-style-cast', '-Wimplicit-fallthrough'),
  language: 'cpp',
)

# Only the toolkit's headers are needed. Nothing of CUDA is linked: it is all opened at run time.
cuda_root = get_option('toolkit')
if cuda_root == ''
  cuda_root = run_command('tools/find-cuda.sh', check: false).stdout().strip()
endif
cuda_include = ''
foreach folder : ['include', 'targets/x86_64-linux/include', 'targets/sbsa-linux/include', 'targets/aarch64-linux/include']
  if cuda_include == '' and cuda_root != '' and fs.exists(cuda_root / folder / 'cuda.h')
    cuda_include = cuda_root / folder
  endif
endforeach
if cuda_include == ''
  error('No CUDA headers were found. Pass -Dtoolkit=DIR, or run tools/quickstart.sh, which fetches them.')
endif
# Debian's toolkit is in /usr/include, which must not be searched ahead of the C++ library.
cuda_headers = declare_dependency(compile_args: cuda_include == '/usr/include' ? [] : ['-isystem', cuda_include])

# Only the headers of these are used. Some distributions ship them without a pkg-config file.
header_only = {}
foreach name, header : {'nlohmann_json': 'nlohmann/json.hpp', 'CLI11': 'CLI/CLI.hpp', 'libxxhash': 'xxhash.h',
                        'fmt': 'fmt/core.h', 'spdlog': 'spdlog/logger.h', 'utf8cpp': 'utf8.h'}
  found = dependency(name, required: false, method: 'pkg-config', include_type: 'system')
  if not found.found()
    cpp.has_header(header, required: true)
    found = declare_dependency()
  endif
  header_only += {name: found.partial_dependency(compile_args: true, includes: true)}
endforeach

# Installed files find one another by relative paths, so that the whole prefix can be moved.
relative_path = [find_program('realpath'), '--canonicalize-missing', '--no-symlinks', '--relative-to']
prefix = get_option('prefix')
bindir_to_libdir = run_command(relative_path, prefix / get_option('bindir'), prefix / get_option('libdir'), check: true).stdout().strip()

public_includes = include_directories('include')
subdir('lib')
subdir('tools/exec')
subdir('tools/cli')
subdir('packaging')

nvcc = find_program(cuda_root / 'bin/nvcc', required: false)
wanted = {}
foreach feature : ['tests', 'examples']
  wanted += {feature: get_option(feature).disable_auto_if(meson.is_subproject()).require(nvcc.found()).allowed()}
endforeach
if wanted['tests'] or wanted['examples']
  subdir('kernels')
endif
if wanted['examples']
  subdir('tools/examples')
  subdir('tools/bench')
endif
if wanted['tests']
  subdir('tests')
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
