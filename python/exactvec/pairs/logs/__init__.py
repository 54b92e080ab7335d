"""Logs of what people did: interactions and sessions."""
