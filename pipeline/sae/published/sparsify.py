"""EleutherAI's sparsify: TopK on the state less the decoder's bias. The folder is named after the module it reads."""

from pipeline.sae.published.checkpoint import Published, Settings, folded, layer_at
from pipeline.sae.published.files import Files


def read(files: Files, settings: Settings) -> Published:
    config, tensors, site = files.config("cfg.json"), files.tensors, files.folder.name
    layer, k = layer_at(files, site), int(config["k"])
    if config.get("transcode") or config.get("skip_connection") or "W_skip" in tensors:
        raise files.unsupported("is a transcoder or has a skip connection")
    activation = "signed topk" if config.get("signed") else config.get("activation", "topk")
    if activation != "topk":
        raise files.unsupported(f"has the activation “{activation}”")
    weights = tensors["encoder.weight"], tensors["encoder.bias"], tensors["W_dec"], tensors["b_dec"]
    return Published.of(files, folded(layer, *weights, k=k, subtracts_bias=True), "sparsify", site, k)
