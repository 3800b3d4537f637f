"""Sequences of writes beside the reference: `kinds` has the values, `steps` draws from them, `servers` sends."""
