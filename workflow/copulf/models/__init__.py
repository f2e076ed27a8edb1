"""What a fit can describe: the Model protocol, its parameters, and the copula model."""
