"""Generated imagery, as ordinary labelled data sets."""
