"""Forecast with Chronos-2. Runs in an environment of its own, which needs `chronos-forecasting` and not roadstate.

    python chronos_worker.py CONTEXTS.npy STEPS OUT.npz

CONTEXTS is [N, L], with NaN for a gap. OUT gets `quantiles` [N, STEPS, 3] and the CPU `seconds` that they took.
"""

import sys
import time

import numpy as np
import torch
from chronos import Chronos2Pipeline

LEVELS = [0.1, 0.5, 0.9]
BATCH = 16


def main() -> None:
    contexts, steps, out = sys.argv[1:]
    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    series = list(torch.from_numpy(np.load(contexts)))
    started = time.process_time()
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
        quantiles, _ = pipeline.predict_quantiles(series, int(steps), LEVELS, batch_size=BATCH)
    np.savez(out, quantiles=torch.cat(quantiles).float().numpy(), seconds=time.process_time() - started)


if __name__ == "__main__":
    main()
