"""wherry takes over from the real Kyverno, and hands back."""
