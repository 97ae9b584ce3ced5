"""Resolving, bumping, the rules on clashes, and matrices."""
