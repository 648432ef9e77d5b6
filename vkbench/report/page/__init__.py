"""The HTML report: findings, figures, tables and frames in one file."""
