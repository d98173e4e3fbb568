sources += files(
  'inputs.cpp', 'machine.cpp', 'prepare.cpp',
  'plan/flags.cpp', 'plan/link.cpp', 'plan/plan.cpp', 'plan/ptx.cpp', 'plan/source.cpp',
  'run/assemble.cpp', 'run/device_runtime.cpp', 'run/link.cpp', 'run/lto_symbols.cpp', 'run/run.cpp',
  'source/build_flags.cpp', 'source/compilation.cpp', 'source/compile.cpp', 'source/compile_commands.cpp',
  'source/directives.cpp', 'source/doubts.cpp', 'source/header_trace.cpp', 'source/host_constants.cpp',
  'source/host_macros.cpp', 'source/includes.cpp', 'source/instances.cpp', 'source/invoke.cpp',
  'source/optimiser.cpp', 'source/option_reader.cpp', 'source/options.cpp', 'source/own_code.cpp', 'source/precompiled.cpp',
  'source/public_headers.cpp', 'source/skeleton.cpp', 'source/stand_ins.cpp', 'source/tokens.cpp', 'source/types.cpp',
)
