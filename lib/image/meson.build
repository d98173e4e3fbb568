sources += files(
  'build_record.cpp', 'image.cpp', 'image_data.cpp', 'producer.cpp', 'reach.cpp', 'select.cpp',
  'formats/archive.cpp', 'formats/coff.cpp', 'formats/containers.cpp', 'formats/cubin.cpp', 'formats/cubin_symbols.cpp',
  'formats/elf.cpp', 'formats/fatbin.cpp', 'formats/image_file.cpp', 'formats/impostors.cpp', 'formats/lto.cpp',
  'formats/ptx.cpp', 'formats/read.cpp', 'formats/zstd.cpp',
  'ptx/declarations.cpp', 'ptx/expression.cpp', 'ptx/function_pointers.cpp', 'ptx/initialiser.cpp',
  'ptx/constants.cpp', 'ptx/graph.cpp', 'ptx/instruction.cpp', 'ptx/lexer.cpp', 'ptx/outline.cpp', 'ptx/uses.cpp',
  'symbols/interfaces.cpp', 'symbols/layout_decoder.cpp', 'symbols/layout_record.cpp', 'symbols/lookup.cpp',
  'symbols/search.cpp', 'symbols/symbol_index.cpp', 'symbols/symbols.cpp',
  'types/debug_types.cpp', 'types/dwarf.cpp', 'types/members.cpp', 'types/module_types.cpp', 'types/type.cpp',
  'types/types_record.cpp',
)
