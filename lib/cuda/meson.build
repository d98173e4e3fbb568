folders += {'cuda': ['context', 'cu_link', 'driver', 'in_process', 'jit_settings', 'nvcc', 'nvjitlink', 'nvrtc', 'ptxas', 'toolkit']}
