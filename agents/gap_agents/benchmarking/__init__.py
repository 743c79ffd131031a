"""Agents compared at several glimpse budgets, with intervals, tables and a report."""
