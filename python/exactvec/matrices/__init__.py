"""The forms of the matrix N: sparse, dense, walks, or any operator."""
