"""Other views of a sample: images, text and camera frames."""
