"""The results file: its schema, loading and saving, comparison and advice."""
