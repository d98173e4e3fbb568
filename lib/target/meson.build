folders += {'target': ['abilities', 'compatibility', 'releases', 'results', 'target']}
