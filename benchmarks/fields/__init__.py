"""Marked mail for measuring extraction from few examples."""
