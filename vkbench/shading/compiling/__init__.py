"""Turns a shader's source into SPIR-V."""
