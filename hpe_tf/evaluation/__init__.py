"""Scoring models under named protocols."""
