"""Reasoners: networks that answer from the dual sequence, and their training."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that answering needs no trainer.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
