"""What bench/peers and bench/gpu are made of."""
