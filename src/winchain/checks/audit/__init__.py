"""What Windows binaries really import, and what made them."""
