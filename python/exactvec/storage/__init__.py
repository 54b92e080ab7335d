"""The .npz container of models, pairs and checkpoints, and its upgrades."""
