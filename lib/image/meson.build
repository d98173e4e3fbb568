folders += {'image': ['build_record', 'image', 'image_data', 'producer', 'reach', 'select']}
folders += {'image/formats': ['archive', 'coff', 'containers', 'cubin', 'cubin_symbols', 'elf', 'fatbin', 'image_file',
                              'impostors', 'lto', 'ptx', 'read', 'zstd']}
folders += {'image/ptx': ['constants', 'declarations', 'expression', 'function_pointers', 'graph', 'initialiser',
                          'instruction', 'lexer', 'outline', 'uses']}
folders += {'image/symbols': ['interfaces', 'layout_decoder', 'layout_record', 'lookup', 'search', 'symbol_index',
                              'symbols']}
folders += {'image/types': ['beyond', 'debug_types', 'dwarf', 'members', 'module_types', 'spelled', 'type', 'types_record']}
