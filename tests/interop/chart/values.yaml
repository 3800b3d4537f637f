depth: 4
crane: true
