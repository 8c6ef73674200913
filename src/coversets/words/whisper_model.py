"""A Whisper model from a hub or a folder, loaded into CTranslate2. It may be in that format, or in Transformers'."""

import json
import re
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from coversets.core.errors import InputError
from coversets.runtime.progress import log, step

_PACKAGES = ("ctranslate2", "huggingface_hub", "safetensors")
_FILES = ["model.bin", "model.safetensors", "config.json", "generation_config.json", "tokenizer.json", "vocabulary.*"]
_LONGEST_WAIT_SECONDS = 86_400
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def load_whisper(name: str, threads: int) -> Any:
    """The model, on a GPU if one works. Calls from `threads` threads run side by side."""
    if not all(map(find_spec, _PACKAGES)):
        raise InputError('to hear the words, install the extra: pip install "coversets[words]"')
    with step("Loading the model for words"), tempfile.TemporaryDirectory() as scratch:
        folder = _folder_of(name)
        try:
            if not (folder / "model.bin").is_file():
                _convert(folder, Path(scratch))
                folder = Path(scratch)
            return _on_best_device(folder, threads)
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"{name}: not a Whisper model in CTranslate2's or Transformers' format") from error


def _folder_of(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    if not _HUB_NAME.fullmatch(name):
        raise InputError(f"{name}: is no folder, and no name of a model on the hub, such as openai/whisper-base")
    import huggingface_hub
    from huggingface_hub import constants
    from huggingface_hub.utils import disable_progress_bars

    # Behind a mirror this is often set to decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
    try:
        with disable_progress_bars():
            return Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # Its errors have no common root.
        raise InputError(f"{name}: is no folder, and could not be downloaded ({type(error).__name__})") from error


def _on_best_device(folder: Path, threads: int) -> Any:
    import ctranslate2

    if ctranslate2.get_cuda_device_count():
        try:
            model = ctranslate2.models.Whisper(str(folder), "cuda", compute_type="auto", inter_threads=min(4, threads))
            # CUDA's libraries load only now.
            model.encode(ctranslate2.StorageView.from_array(np.zeros((1, model.n_mels, 3000), np.float32)))
            return model
        except RuntimeError as error:
            log.warning(f"The GPU cannot be used for the words, so the processor is: {error}")
    return ctranslate2.models.Whisper(str(folder), compute_type="int8", inter_threads=threads, intra_threads=1)


def _convert(source: Path, target: Path) -> None:
    """CTranslate2's own converter needs PyTorch and Transformers, and the weights only need other names."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    shape, generation, tokenizer = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config", "tokenizer")
    )
    spec = WhisperSpec(
        *(shape[f"{side}_{count}"] for side in ("encoder", "decoder") for count in ("layers", "attention_heads"))
    )
    _fill(spec, load_file(source / "model.safetensors"))
    numbers = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = {number: token for token, number in numbers.items()}
    spec.register_vocabulary([tokens.get(number, f"<|{number}|>") for number in range(shape["vocab_size"])])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


def _fill(spec: Any, weights: dict[str, np.ndarray]) -> None:
    def linear(part: Any, *names: str) -> None:
        matrices = [weights[f"model.{name}.weight"].astype(np.float32) for name in names]
        biases = (weights.get(f"model.{name}.bias", np.zeros(len(matrices[0]))) for name in names)
        part.weight, part.bias = np.concatenate(matrices), np.concatenate(list(biases)).astype(np.float32)

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = (weights[f"model.{name}.{kind}"].astype(np.float32) for kind in ("weight", "bias"))

    def attention(part: Any, name: str, *groups: str) -> None:
        norm(part.layer_norm, f"{name}_layer_norm")
        for layer, group in zip(part.linear, groups, strict=True):
            linear(layer, *(f"{name}.{each}_proj" for each in group.split()))

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"model.{side}.embed_positions.weight"].astype(np.float32)
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "q k v", "out")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "k v", "out")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    embeddings = weights["model.decoder.embed_tokens.weight"].astype(np.float32)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings
