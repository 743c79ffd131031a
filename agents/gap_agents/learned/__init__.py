"""Glimpse policies learned with Stable-Baselines3."""

from pathlib import Path

SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"
