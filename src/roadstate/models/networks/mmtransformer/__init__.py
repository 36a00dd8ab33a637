"""MMTransformer (Moroto et al., Sensors 24(11):3440, 2024): road surface from frames and fields."""
