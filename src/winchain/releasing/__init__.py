"""Turns a tested result into the files of a release. All of it works on copies."""
