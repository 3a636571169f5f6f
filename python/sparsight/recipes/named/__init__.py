"""The named recipes. A file here whose functions have `@recipe` is all that a new one needs."""
