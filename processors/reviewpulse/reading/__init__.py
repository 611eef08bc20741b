"""The reader: learned verdicts, problems and dangers for each clause."""
