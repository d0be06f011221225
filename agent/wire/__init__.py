"""What a client imports: the public methods, and what they send and get. It loads no Numba."""
