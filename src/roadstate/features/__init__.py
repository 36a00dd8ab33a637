"""What a model is shown of a sample, in named blocks that declare how far back they look."""
