"""Stages: how a core relates the glimpses of a panel, or the panels of a problem."""
