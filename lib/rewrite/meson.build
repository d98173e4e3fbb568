folders += {'rewrite': ['edits', 'imports', 'keep_kernels', 'partition', 'per_kernel', 'piece_writer', 'pointer_table',
                        'statics', 'ties']}
