folders += {'live': ['agreement', 'assembly', 'fingerprints', 'follower', 'host_code', 'launches', 'live_file', 'project',
                     'session', 'tables']}
