"""Block encoders and decoders. They deal in stored values and whole blocks; `registry` says which serves a format."""
