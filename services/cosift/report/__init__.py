"""Plots and report.html."""
