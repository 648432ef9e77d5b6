"""What several suites time and check in the same way."""
