"""Logs of interactions and of sessions: reading, tuning, ranking and the models."""
