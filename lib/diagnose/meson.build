folders += {'diagnose': ['compile_errors', 'compile_warnings', 'host_type', 'launch_errors', 'layout', 'link_errors', 'load_errors',
                         'logs', 'ptx_errors', 'ptx_limits', 'reload_errors', 'shape', 'types']}
