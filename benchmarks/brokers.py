"""A Kafka cluster on loopback whose nodes start again whenever they end."""

import asyncio
import secrets
import signal
from contextlib import asynccontextmanager

import psutil

from jurat.embedded.broker import run_broker
from tests.support.site import free_port


class Node:
    def __init__(self):
        self.port, self.quorum_port = free_port(), free_port()
        self._process, self.up, self._kept_away = None, asyncio.Event(), asyncio.Lock()

    async def keep(self, folder, properties, format_options):
        while True:
            async with run_broker(folder, self.port, properties, format_options) as broker:
                self._process = psutil.Process(broker.pid)
                self.up.set()
                await broker.exited()
            async with self._kept_away:
                pass

    @asynccontextmanager
    async def away(self, how):
        """Stopped or frozen by this signal until the block ends."""
        async with self._kept_away:
            if how != signal.SIGSTOP:
                self.up.clear()
            self._process.send_signal(how)
            try:
                yield
            finally:
                if how == signal.SIGSTOP:
                    self._process.send_signal(signal.SIGCONT)
        await self.up.wait()


def bootstrap_of(nodes):
    return ",".join(f"127.0.0.1:{node.port}" for node in nodes)


def _membership(number, nodes):
    voters = (f"{each}@127.0.0.1:{node.quorum_port}" for each, node in enumerate(nodes, 1))
    return {
        "node.id": number,
        "listeners": f"QUORUM://127.0.0.1:{nodes[number - 1].quorum_port}",
        "listener.security.protocol.map": "QUORUM:PLAINTEXT",
        "controller.listener.names": "QUORUM,CONTROLLER",
        "controller.quorum.voters": ",".join(voters),
        "offsets.topic.replication.factor": len(nodes),
        "offsets.topic.num.partitions": 2 * len(nodes) - 1,
    }


@asynccontextmanager
async def kept_brokers(folder, count):
    nodes, same_cluster = [Node() for _ in range(count)], [f"--cluster-id=A{secrets.token_urlsafe(16)[1:]}"]
    async with asyncio.TaskGroup() as tasks:
        keeping = [
            tasks.create_task(node.keep(folder / f"kafka-{number}", _membership(number, nodes), same_cluster))
            for number, node in enumerate(nodes, 1)
        ]
        for node in nodes:
            await node.up.wait()
        yield nodes
        for task in keeping:
            task.cancel()
