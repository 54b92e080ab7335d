"""Recommending items: the blend that ranks them, and the queries that it answers."""
