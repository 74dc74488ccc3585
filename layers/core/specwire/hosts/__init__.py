"""Where Specwire runs: on Lambda or in one local process."""
