"""Comparison with the reference: `bases` loads, `cases` mutates, `runner` asks, `answers` compares."""
