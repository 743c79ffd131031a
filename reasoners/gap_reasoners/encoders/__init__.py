"""Encoders: what a reasoner makes of glimpses before it relates them."""
