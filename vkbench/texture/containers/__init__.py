"""Readers of texture and image files. `read.read_file` recognises a file by its content and picks one."""
