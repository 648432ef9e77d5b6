"""Reads descriptions of devices from files and folders."""
