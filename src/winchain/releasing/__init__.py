"""From a tested result to the files of a release. All of it works on copies."""
