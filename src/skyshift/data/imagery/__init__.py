"""Photos, rasters, video and arrays, all read as upright 8-bit RGB."""
