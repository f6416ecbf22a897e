"""Gold links, and how well a linker finds them."""
