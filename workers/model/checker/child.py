"""The checker's process: `python -m workers.model.checker.child MODEL THREADS LANGUAGE…`.

Each line of input is `[text, context]`, or `null` to load the model only. Each gets one line of output:
`[null, result]` or `[name of the error, message]`.
"""

import json
import signal
import sys
from contextlib import redirect_stdout

from cachetools import LRUCache

from workers.model.checker.errors import REPORTED
from workers.model.checker.reader import Reader

# A revision keeps most of its sentences, so their scores are kept. This many take about 15 MB.
CACHED_SCORES = 32_768


def serve(model: str, threads: str, *languages: str) -> None:
    reader, replies = None, sys.stdout
    with redirect_stdout(sys.stderr):
        for line in sys.stdin.buffer:
            try:
                reader = reader or Reader(model, int(threads), languages, LRUCache(CACHED_SCORES))
                request = json.loads(line)
                reply = json.dumps([None, request and reader.check(*request)])
            except tuple(REPORTED.values()) as error:
                reply = json.dumps([type(error).__name__, str(error)])
            print(reply, file=replies, flush=True)


if __name__ == "__main__":
    # If the parent has gone, end without a traceback.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    serve(*sys.argv[1:])
