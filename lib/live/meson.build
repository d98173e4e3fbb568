folders += {'live': ['agreement', 'host_code', 'host_constants', 'launches', 'live_file', 'own_code', 'session']}
