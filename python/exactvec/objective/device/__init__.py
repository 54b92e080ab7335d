"""The objective on a PyTorch device. Only `device=` imports these modules."""
