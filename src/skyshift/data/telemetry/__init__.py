"""Where a drone's camera was and where it looked: from photos, subtitles and tables."""
