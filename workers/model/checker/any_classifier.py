"""Runs a classifier of any architecture on transformers and torch, which the user installs."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from monitoring.statistics.estimate import Floats


class AnyClassifier:
    def __init__(self, folder: Path, threads: int) -> None:
        torch.set_num_threads(threads)
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._model = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False
        )
        self.max_tokens: int = self._tokenizer.model_max_length
        self.special_tokens: list[str] = self._tokenizer.all_special_tokens

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.tokenize(text))

    def logits(self, window: str, sentence: str) -> Floats:
        with torch.inference_mode():
            return np.array(self._model(**self._tokenizer(window, sentence, return_tensors="pt")).logits[0].tolist())
