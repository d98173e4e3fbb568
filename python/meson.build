binding = files('arrays.cpp', 'call.cpp', 'code.cpp', 'core.cpp', 'kernel.cpp', 'options.cpp', 'tool.cpp', 'values.cpp')

package = files(
  'cuload/__init__.py', 'cuload/__main__.py', 'cuload/_check.py', 'cuload/_contents.py', 'cuload/_core.pyi', 'cuload/_errors.py',
  'cuload/_frameworks.py', 'cuload/_module.py', 'cuload/_values.py', 'cuload/py.typed', 'cuload/torch.py',
)

# Meson 1.0 knows neither Python 3.12 nor the stable ABI, so the module is spelt out as a plain shared one.
if not for_wheel
  python = find_program(get_option('python'))
endif
python_include = run_command(python, '-c', 'import sysconfig; print(sysconfig.get_path("include"))', check: true).stdout().strip()
if not fs.exists(python_include / 'Python.h')
  error('@0@/Python.h was not found. On Debian and Ubuntu, install python3-dev.'.format(python_include))
endif
# nanobind's wheel has its sources, but no file that meson reads.
nanobind_root = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind_args = ['-DPy_LIMITED_API=0x030C0000', '-DNDEBUG', '-DNB_COMPACT_ASSERTIONS', '-ffunction-sections', '-fdata-sections']
foreach folder : [python_include, nanobind_root / 'include', nanobind_root / 'ext/robin_map/include']
  nanobind_args += '-isystem' + folder
endforeach
nanobind = static_library('nanobind', nanobind_root / 'src/nb_combined.cpp', cpp_args: nanobind_args + ['-fno-strict-aliasing', '-w'],
                          gnu_symbol_visibility: 'hidden', pic: true)

# A distribution's static libarchive is compiled for programs, and cannot go into a library. tools/wheel.sh brings one that can.
module_libarchive = libarchive
if libarchive.found() and not for_wheel
  module_libarchive = dependency('libarchive', method: 'pkg-config', static: false)
endif

core = shared_module(
  '_core', binding,
  name_prefix: '',
  name_suffix: 'abi3.so',
  cpp_args: nanobind_args,
  gnu_symbol_visibility: 'inlineshidden',
  link_with: nanobind,
  dependencies: [tool_dep, cuload_internals, module_libarchive],
  link_args: [
    '-Wl,--gc-sections,--version-script=' + meson.current_source_dir() / 'exports.map',
    # manylinux_2_28 allows only the C++ library of g++ 8. libgcc stays shared, since a process must have one unwinder.
    cpp.get_supported_link_arguments('-static-libstdc++'),
  ],
  link_depends: 'exports.map',
  install: for_wheel,
  install_dir: for_wheel ? package_folder : '',
)

if for_wheel
  install_data(package, install_dir: package_folder)
  install_subdir('../packaging/notices', install_dir: package_folder)
else
  # The package as a wheel has it, made of links. It imports with this folder on PYTHONPATH.
  python_package = custom_target(
    input: [package, core, forwarder],
    output: 'cuload',
    command: ['sh', '-c', 'mkdir -p "$0" && ln -srf "$@" "$0"', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endif
