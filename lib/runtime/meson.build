sources += files(
  'binding.cpp', 'capture.cpp', 'copies.cpp', 'imports.cpp', 'instance.cpp', 'resource.cpp', 'scope.cpp',
  'slot.cpp', 'unit.cpp',
  'kernels/attributes.cpp', 'kernels/graph_node.cpp', 'kernels/kernel.cpp', 'kernels/launch.cpp',
  'memory/batch.cpp', 'memory/buffer.cpp', 'memory/region.cpp', 'memory/scatter.cpp', 'memory/transfer.cpp',
  'modules/borrowed.cpp', 'modules/by_name.cpp', 'modules/module.cpp', 'modules/on_demand.cpp',
  'modules/piece_compiler.cpp', 'modules/program.cpp', 'modules/program_registry.cpp', 'modules/program_unit.cpp',
  'modules/whole.cpp',
)
