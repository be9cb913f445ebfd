"""Decoding of files and streams into validated `Frame` objects.

Each format has one module with `matches_format(data)` and `decode_frame(data)`, and one entry in `read._DECODERS`.
"""
