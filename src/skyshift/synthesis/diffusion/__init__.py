"""Imagery from diffusion models: by prompt, and by AGenDA, which labels it from attention maps."""
