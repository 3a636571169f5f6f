"""MSTAR, Extended Yale B and AR: what their files' names say, and how experiments divide them."""
