"""From a `Chart` to its pictures and its numbers. Only `painting` uses matplotlib."""
