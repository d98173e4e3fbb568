folders += {'jit': ['inputs', 'machine', 'prepare']}
folders += {'jit/plan': ['flags', 'link', 'plan', 'ptx', 'source']}
folders += {'jit/run': ['assemble', 'device_runtime', 'link', 'lto_symbols', 'run']}
folders += {'jit/source': ['build_flags', 'compilation', 'compile', 'compile_commands', 'directives', 'doubts',
                           'header_trace', 'host_constants', 'host_macros', 'includes', 'instances', 'invoke',
                           'optimiser', 'option_reader', 'options', 'own_code', 'precompiled', 'public_headers',
                           'skeleton', 'stand_ins', 'tokens', 'types']}
