"""The resumable batch engine, and the `detect` job."""
