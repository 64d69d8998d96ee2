"""Writes `graphs/` from the DeBERTa code of transformers: `python -m workers.model.checker.export`.

It needs torch, transformers and onnxscript, and downloads no model.
"""

import gzip

import onnx
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from workers.model.checker.deberta import GRAPHS, INPUT_WEIGHTS, SHARED_CONFIG, SIZE_KEYS, SIZES


def graph_without_weights(size: tuple[int, ...]) -> bytes:
    config = DebertaV2Config(**SHARED_CONFIG, **dict(zip(SIZE_KEYS, size, strict=True)), vocab_size=100)
    network = DebertaV2ForSequenceClassification(config).eval()
    model = torch.onnx.export(
        network,
        (torch.ones((1, 20), dtype=torch.int64),),
        input_names=["input_ids"],
        output_names=["logits"],
        dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
        # The optimiser would fold these random weights into the graph.
        optimize=False,
        verbose=False,
    ).model_proto
    graph, weights = model.graph, network.state_dict()
    for tensor in list(graph.initializer):
        if tensor.name in INPUT_WEIGHTS:
            graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, None))
            graph.initializer.remove(tensor)
        elif tensor.name in weights:
            onnx.external_data_helper.set_external_data(tensor, location="weights")
            tensor.ClearField("raw_data")
    # Shapes would fix the number of classes, and the metadata holds paths of the machine that ran this.
    graph.ClearField("value_info")
    graph.output[0].type.tensor_type.ClearField("shape")
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    for name, size in SIZES.items():
        (GRAPHS / f"{name}.onnx.gz").write_bytes(gzip.compress(graph_without_weights(size), mtime=0))
