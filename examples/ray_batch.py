"""Reads the digit in each of many images, with Ray Data on a cluster that it starts on this machine.

pip install "ray[data]"
python examples/ray_batch.py examples/seven.npy digits.npz
"""

import argparse
import os
import site
import tempfile
from pathlib import Path

import numpy as np

import flatrun

MODEL = Path(__file__).parent / "digits.fb"
BATCH_SIZE = 256

Batch = dict[str, np.ndarray]


class Reader:
    """Ray makes one in each worker process. The model arrives pickled, so no worker needs its file."""

    def __init__(self, model: flatrun.Model) -> None:
        self.model = model
        model.warm_up({"image": (BATCH_SIZE, 8, 8)})

    def __call__(self, batch: Batch) -> Batch:
        return {"index": batch["index"], **self.model.run({"image": batch["image"]})}


def read_digits(images: np.ndarray, workers: int) -> Batch:
    import ray.data

    model = flatrun.load(MODEL, threads=1)  # as many as the CPUs that a worker asks for
    # Images that do not fit in memory would come from ray.data.read_parquet, and go to write_parquet.
    rows = ray.data.from_items([{"index": index, "image": image} for index, image in enumerate(images)])
    results = rows.map_batches(
        Reader,
        fn_constructor_args=[model],
        batch_size=BATCH_SIZE,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=1,
    )
    batches = list(results.iter_batches())
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    order = np.argsort(columns.pop("index"))  # batches come back as they finish
    return {name: column[order] for name, column in columns.items()}


def keep_ray_local(folder: Path) -> None:
    """Ray reads some of these when it is imported."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Despite its name, this holds on Linux too: Ray takes the loopback address, and does not look for an outside one.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Even without usage statistics, Ray asks the clouds' metadata servers where it runs, unless this file says so.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ["HOME"] = str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path, help="a .npy file of shape [count, 8, 8]")
    parser.add_argument("results", type=Path, help="the .npz file to write")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    images = np.load(args.images)
    if images.shape[1:] != (8, 8) or len(images) == 0 or args.workers < 1:
        parser.error("expected at least one image of 8 by 8 pixels, and at least one worker")

    with tempfile.TemporaryDirectory() as folder:
        keep_ray_local(Path(folder))
        import ray

        # One CPU more than the workers take, for Ray Data's own tasks.
        with ray.init(address="local", num_cpus=args.workers + 1, include_dashboard=False):
            results = read_digits(images, args.workers)
    np.savez(args.results, digit=results["digit"], probabilities=results["probabilities"])
    print(f"wrote {len(images)} digits to {args.results}")


if __name__ == "__main__":
    main()
