folders += {'live': ['agreement', 'host_code', 'launches', 'live_file', 'own_code', 'session']}
