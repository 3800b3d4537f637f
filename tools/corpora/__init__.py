"""Other projects' tests, each suite held to its list in tests/known-failures."""
