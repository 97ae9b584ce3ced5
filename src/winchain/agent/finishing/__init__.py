"""Makes a step's results stand on their own, and checks that they do."""
