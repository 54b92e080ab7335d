"""What a fit maximises: a loss, a normaliser and a parameterisation."""
