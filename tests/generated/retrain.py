"""Usage: retrain.py IN.onnx OUT.onnx. Moves every float weight, keeping variances positive."""

import sys

import numpy as np
import onnx
from onnx import numpy_helper

random = np.random.default_rng(1)
model = onnx.load(sys.argv[1])
for tensor in model.graph.initializer:
    if tensor.data_type == onnx.TensorProto.FLOAT:
        old = numpy_helper.to_array(tensor)
        new = old * random.uniform(0.5, 1.5, old.shape) + random.uniform(0, 0.01, old.shape)
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(new, np.float32), tensor.name))
onnx.save(model, sys.argv[2])
