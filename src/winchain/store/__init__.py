"""Downloads by hash, and the tools and sources unpacked from them."""
