"""The local browser app. Its routes are thin calls into the jobs below it, and hold no rule."""
