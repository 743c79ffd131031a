"""Supervised training of reasoners: its settings, batches, optimisers and loop."""
