#!/usr/bin/env python3
"""Times calls from Python on a GPU: their overhead, and a stencil and a k-means step beside PyTorch and CuPy."""

import argparse
import statistics
import time
from collections.abc import Callable

import cupy
import torch
import toyc
from harness import HERE, Results, report_cases
from torch import Tensor

work = toyc.load(HERE / "python/work.toy")
#: The seconds of each case, by who does it.
Times = dict[str, dict[str, float]]


def seconds(run: Callable[[], object], calls: int = 1) -> float:
    """For one call: the median of 7 batches, after 5 that warm up. Each batch ends by waiting for the GPU."""
    times = []
    for _ in range(12):
        start = time.perf_counter()
        for _ in range(calls):
            run()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times[5:])


def call() -> Times:
    def measure(y: Tensor, x: Tensor) -> dict[str, float]:
        return {"toy": seconds(lambda: work.addTo(y, x), 1000),
                "DLPack's export alone": seconds(lambda: (y.__dlpack__(stream=-1), x.__dlpack__(stream=-1)), 1000)}

    times = {"call on PyTorch": measure(torch.zeros(1024, device="cuda"), torch.ones(1024, device="cuda")),
             "call on CuPy": measure(cupy.zeros(1024, "float32"), cupy.ones(1024, "float32"))}
    with torch.cuda.stream(torch.cuda.Stream()):
        times["call on a stream of its own"] = measure(torch.zeros(1024, device="cuda"),
                                                       torch.ones(1024, device="cuda"))
    return times


def stencil(size: int = 4096, steps: int = 100) -> Times:
    @torch.compile
    def sweep(old: Tensor, new: Tensor) -> None:
        new[1:-1, 1:-1] = 0.25 * (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:])

    mean = cupy.ElementwiseKernel("T up, T down, T left, T right", "T mean",
                                  "mean = T(0.25) * (up + down + left + right)")

    def sweep_in_cupy(old: Tensor, new: Tensor) -> None:
        mean(old[:-2, 1:-1], old[2:, 1:-1], old[1:-1, :-2], old[1:-1, 2:], new[1:-1, 1:-1])

    def diffuse(step: Callable[[Tensor, Tensor], None], grid: Tensor) -> None:
        other = grid + 0
        for _ in range(steps // 2):
            step(grid, other)
            step(other, grid)

    start = torch.rand(size, size, device="cuda")
    ours, theirs, cupys = start.clone(), start.clone(), cupy.from_dlpack(start.clone())
    times = {"toy": seconds(lambda: work.diffuse(ours, steps)),
             "torch.compile": seconds(lambda: diffuse(sweep, theirs)),
             "CuPy": seconds(lambda: diffuse(sweep_in_cupy, cupys))}
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(ours, torch.from_dlpack(cupys))
    return {f"{steps} sweeps of {size} x {size}": times}


def kmeans(count: int = 1 << 22, features: int = 16, clusters: int = 32) -> Times:
    def by_sums(points: Tensor, centres: Tensor) -> Tensor:
        best = ((points[:, None] - centres[None]) ** 2).sum(-1).argmin(1)
        sums = torch.zeros_like(centres).index_add_(0, best, points)
        counts = torch.zeros_like(centres[:, 0]).index_add_(0, best, torch.ones_like(points[:, 0]))
        return sums / counts.clamp(min=1)[:, None]

    def by_products(points: Tensor, centres: Tensor) -> Tensor:
        best = ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1)
        members = (best[:, None] == torch.arange(clusters, device="cuda")).float()
        return members.T @ points / members.sum(0).clamp(min=1)[:, None]

    def in_cupy(points: Tensor, centres: Tensor) -> Tensor:
        best = ((centres**2).sum(1) - 2 * (points @ centres.T)).argmin(1)
        members = (best[:, None] == cupy.arange(clusters)).astype("float32")
        return members.T @ points / cupy.maximum(members.sum(0), 1)[:, None]

    points = torch.rand(count, features, device="cuda")
    centres = points[:clusters].clone()
    moved = torch.empty_like(centres)
    compiled = {"torch.compile (sums)": torch.compile(by_sums), "torch.compile (products)": torch.compile(by_products)}
    arrays = cupy.from_dlpack(points), cupy.from_dlpack(centres)
    times = {"toy": seconds(lambda: work.kmeansStep(points, centres, moved), 5),
             "CuPy": seconds(lambda: in_cupy(*arrays), 5)}
    for name, step in compiled.items():
        times[name] = seconds(lambda step=step: step(points, centres), 5)  # type: ignore[misc]
        torch.testing.assert_close(moved, step(points, centres), rtol=1e-3, atol=1e-3)
    return {f"k-means step, {count} points, {features} features, {clusters} clusters": times}


def main() -> None:
    parts: dict[str, Callable[[], Times]] = {"call": call, "stencil": stencil, "kmeans": kmeans}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    chosen = parser.parse_args().only
    for name in [chosen] if chosen else parts:
        results: dict[str, Results] = {}
        for case, times in parts[name]().items():
            for kind, each in times.items():
                results.setdefault(kind, {})[case] = (each,)
        report_cases(results)
        print()


if __name__ == "__main__":
    main()
