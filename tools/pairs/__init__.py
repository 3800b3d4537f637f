"""Pairs beside the kyverno CLI: `policies` and `resources` draw them, `runs` applies them, `known` excuses some."""
