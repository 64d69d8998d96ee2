"""Docker is not needed: Compose reads the file, and its commands run here as separate processes."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from jurat.cli.roles import ROLES
from jurat.example import CONFIG
from tests.support.site import eventually, free_port

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services():
    bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    for compose in (["docker-compose"], ["docker", "compose"]):
        # Compose is a plugin of `docker`, which can be installed without it.
        if shutil.which(compose[0]) and subprocess.call([*compose, "version"], env=bare) == 0:
            command = [*compose, "--profile", "monitoring", "config", "--format", "json"]
            return json.loads(subprocess.check_output(command, cwd=ROOT, env=bare))["services"]
    pytest.skip("Docker Compose is not installed: neither `docker-compose version` nor `docker compose version` works")


def test_ports_are_published_on_loopback_only_and_every_service_has_a_health_check(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(service["healthcheck"]["test"] for service in services.values())


def test_copies_of_the_judge_share_no_port_name_or_writable_volume(services):
    judge = services["judge"]
    assert not {"ports", "container_name"} & judge.keys()
    assert all(volume["read_only"] for volume in judge["volumes"])


async def test_each_kafka_variable_names_a_setting_that_kafka_has(services, site):
    admin = (await site.kafka()).admin
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.BROKER, "1")])
    known = {entry[0] for entry in response.resources[0][4]}
    assert {name.removeprefix("KAFKA_").lower().replace("_", ".") for name in services["kafka"]["environment"]} <= known


async def test_the_services_commands_become_healthy_and_decide_an_explanation(services, site, model):
    await site.kafka()
    shutil.copy(CONFIG, site.config)
    environments, running = {}, []
    for role in ROLES:
        given = {name: value for name, value in services[role]["environment"].items() if value is not None}
        # What a container has to itself, these processes share, so addresses and folders are moved apart.
        moved = {
            "JURAT_KAFKA__BOOTSTRAP": site.tables["kafka"]["bootstrap"],
            "JURAT_DATA_DIR": str(site.folder / role),
            **{name: "127.0.0.1" for name in given if name.endswith("__HOST")},
            **{name: str(free_port()) for name in given if name.endswith("__PORT")},
        }
        assert moved.keys() <= given.keys()
        environments[role] = given | moved | {"JURAT_KAFKA__PREFIX": site.prefix, "OPENAI_BASE_URL": model.url}
        program, command, *arguments = services[role]["command"]
        assert (program, command) == ("jurat", "run")
        if role == "judge":
            assert not await healthy(services[role], environments[role])
        running.append(await site.start(*arguments, environment=environments[role], wait=False))
    for role, process in zip(ROLES, running, strict=True):
        await process.says(f"Running {role} ")
        await eventually(lambda role=role: healthy(services[role], environments[role]))

    await site.publish("explanations", {"id": "one", "text": "A text with a FLAW."})
    assert [decision["outcome"] for decision in await site.read("decisions", 1)] == ["revised"]
    async with aiohttp.ClientSession() as session:
        scraped = await session.get(f"http://127.0.0.1:{environments['judge']['JURAT_OPS__PORT']}/metrics")
        assert 'jurat_model_tokens_total{kind="prompt",model="scripted"} 700.0' in await scraped.text()
    assert await asyncio.gather(*(process.stop() for process in running)) == [0] * len(ROLES)


async def healthy(service, environment):
    kind, program, *arguments = service["healthcheck"]["test"]
    assert (kind, program) == ("CMD", "python")
    check = await asyncio.create_subprocess_exec(sys.executable, *arguments, env=environment, stderr=subprocess.DEVNULL)
    return await check.wait() == 0
