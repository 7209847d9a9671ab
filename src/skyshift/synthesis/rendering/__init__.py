"""Procedural ships and vehicles, drawn by OpenGL. `shots.py` joins the parts."""
