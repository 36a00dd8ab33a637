"""The figures that the papers give: Xiang et al. 2026 (arXiv 2511.10218) and Moroto et al. 2024 (Sensors 24, 3440)."""

DATASETS = ("chinatown", "melbourne", "dodgerloop-day", "pems-sf", "metr-la", "pems-bay")
NOT_COMPARABLE = ("metr-la", "pems-bay")
"""The paper does not say how it cuts these into samples."""

_TABLE_1 = {
    "shapenet":  ((.7206, .7259), (.7186, .7314), (.1500, .2153), (.6373, .6503), (.7186, .7314), (.6365, .6790)),
    "tst":       ((.9472, .9563), (.8426, .8421), (.3529, .4125), (.7900, .7919), (.7143, .7224), (.6712, .6882)),
    "patchtst":  ((.9714, .9767), (.8897, .8877), (.5435, .5750), (.7468, .7446), (.7295, .7425), (.6838, .6929)),
    "svp-t":     ((.9456, .9592), (.8030, .8065), (.3817, .4250), (.8215, .8266), (.7158, .7269), (.6573, .6844)),
    "lightts":   ((.9680, .9708), (.8670, .8655), (.5156, .5625), (.7384, .7514), (.7113, .7229), (.6736, .6860)),
    "moderntcn": ((.9712, .9767), (.8732, .8786), (.2442, .3750), (.7594, .7630), (.7483, .7562), (.6950, .7055)),
    "cafo":      ((.9784, .9825), (.8876, .8860), (.3607, .4500), (.7857, .7919), (.7158, .7266), (.6637, .6840)),
    "interpgn":  ((.9541, .9659), (.8392, .8364), (.1519, .2250), (.6246, .6705), (.7262, .7385), (.6770, .6989)),
    "mtp-paper": ((.9820, .9839), (.9669, .9635), (.5676, .6000), (.8310, .8227), (.7590, .7684), (.7091, .7200)),
}  # fmt: skip
SCORES = {
    model: {name: {"macro_f1": f1, "accuracy": accuracy} for name, (f1, accuracy) in zip(DATASETS, row, strict=True)}
    for model, row in _TABLE_1.items()
}
"""MTP's Table 1, by model, data set and measure."""
BASELINES = tuple(model for model in SCORES if model != "mtp-paper")

BRANCHES = {
    "chinatown": {"all": 0.9820, "visual": 0.9110, "numeric": 0.9475},
    "melbourne": {"all": 0.9669, "visual": 0.7584, "textual": 0.9657, "numeric": 0.6766},
    "dodgerloop-day": {"all": 0.5848, "visual": 0.1048, "textual": 0.5315, "numeric": 0.5676},
    "pems-sf": {"all": 0.7888, "visual": 0.5810, "textual": 0.5428},
}
"""MTP's Tables 2 and 3: macro-F1 with all branches, and without the one named."""

SURFACE_HORIZONS = (0, 60, 180)
SURFACE = {
    "1 step": (0.702, 0.678, 0.612),
    "3 steps": (0.735, 0.683, 0.627),
    "5 steps": (0.740, 0.717, 0.666),
    "5 steps, concatenation": (0.722, 0.701, 0.644),
}
"""MMTransformer's Tables 5 to 10: macro-F1 on its private data."""
