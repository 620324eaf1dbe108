"""Compares fresh PyTorch exports, and a published MiniLM, with ONNX Runtime. Each is built once for all its sizes."""

import argparse
import itertools
import pathlib
import sys
import tempfile

import networks
import numpy as np
from huggingface_hub import hf_hub_download

sys.path.append(str(pathlib.Path(__file__).parent.parent / "oracle"))
from sized_library import SizedLibrary

TARGET = ("--target", "native")
MINILM_WORDS, MINILM_POSITIONS = 30522, 512


def check_export(tenon, folder, name, exporter, batch):
    networks.export(name, exporter, batch, folder / "model.onnx")
    library = SizedLibrary(tenon, folder / "model.onnx", folder, TARGET)
    random, shape = np.random.default_rng(0), networks.NETWORKS[name].input_shape
    if batch == "fixed":
        return library.check([random.standard_normal((1, *shape), np.float32)], ())
    return max(library.check([random.standard_normal((count, *shape), np.float32)], (count,)) for count in (1, 3))


def sentences(count, length):
    """Words, a mask that hides the end of the last sentence, and the types of the words."""
    random = np.random.default_rng(length)
    mask = np.ones((count, length), np.int64)
    mask[-1, length - length // 4 :] = 0
    return [random.integers(0, MINILM_WORDS, mask.shape), mask, random.integers(0, 2, mask.shape)]


def check_minilm(tenon, folder, sizes):
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    (folder / "model.onnx").symlink_to(model)
    is_bounded = sizes == "bounded"
    bounds = ("--dim=batch_size=1..2", "--dim=sequence_length=1..128") if is_bounded else ()
    library = SizedLibrary(tenon, folder / "model.onnx", folder, TARGET + bounds)
    assert is_bounded == (library.constant_workspace is not None), "only bounds make the workspace a constant"
    too_long = (1, 1 + (128 if is_bounded else MINILM_POSITIONS))
    library.check_refused(sentences(*too_long), too_long)
    return max(library.check(sentences(*shape), shape) for shape in ((1, 7), (1, 64), (1, 128), (2, 33)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", required=True)
    parser.add_argument("--only", default="", help="check only the models whose names have this in them")
    arguments = parser.parse_args()
    exports = itertools.product(networks.NETWORKS, ("torchscript", "dynamo"), ("fixed", "dynamic"))
    checks = [("_".join(settings), check_export, settings) for settings in exports]
    checks += [(f"minilm_{sizes}", check_minilm, (sizes,)) for sizes in ("open", "bounded")]
    failures = 0
    for name, check, settings in (entry for entry in checks if arguments.only in entry[0]):
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(
                    f"ok {name}: largest error {check(arguments.tenon, pathlib.Path(folder), *settings):.1e}",
                    flush=True,
                )
            except Exception as error:
                print(f"FAILED {name}: {error}", flush=True)
                failures += 1
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
