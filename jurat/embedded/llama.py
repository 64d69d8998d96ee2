"""The child process that serves a GGUF file through llama.cpp's OpenAI-compatible server.

`python -m jurat.embedded.llama SETTINGS_JSON`, with the key in the environment, where `ps` does not show it.
"""

import os
import signal
import sys

from schemas.settings.embedded import EmbeddedSettings

KEY_VARIABLE = "LLAMA_API_KEY"
READY = "Serving at"


def serve(settings: EmbeddedSettings, key: str) -> None:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(settings.model)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.cors_origins, params.cors_origins_explicit, params.cors_credentials = "", True, False
    params.ui = params.endpoint_slots = False
    params.verbosity = 2

    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = settings.threads or _cores()
        # Spinning threads would starve the broker and the workers.
        cpu.poll = 0
    params.n_parallel = settings.slots
    params.n_ctx = settings.slots * settings.context_tokens
    # Every rubric's prompt starts alike, so choosing a slot by likeness would overwrite one rubric with the next.
    # With that off, each call looks through all the earlier prompts that are kept in memory.
    params.slot_prompt_similarity, params.cache_ram_mib = 0, 512

    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    server = xllamacpp.Server(params)
    print(READY, server.listening_address, flush=True)
    # Nothing needs saving, so SIGTERM may end the process at once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    while True:
        signal.pause()


def _cores() -> int:
    """Beyond eight threads, memory is the limit, and more of them only wait for each other."""
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


if __name__ == "__main__":
    serve(EmbeddedSettings.model_validate_json(sys.argv[1]), os.environ[KEY_VARIABLE])
