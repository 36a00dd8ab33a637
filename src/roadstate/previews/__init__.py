"""Class-conditioned style transfer, which redraws a camera frame in another surface state."""
