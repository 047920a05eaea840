"""Run folders: writing, reading, proving and comparing them."""
