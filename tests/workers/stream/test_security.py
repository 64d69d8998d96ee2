import re
import shutil
import subprocess
from pathlib import Path

import pytest
import pytest_asyncio
from aiokafka.protocol.admin import CreateAclsRequest_v1

from jurat.embedded.broker import run_broker
from tests.support.site import GATE, Site, free_port

pytestmark = [
    pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH"),
    pytest.mark.xdist_group("secured broker"),
]

PASSWORD = "correct-horse"
ROLES = (*GATE, "pairwise")
USERS = " ".join(f'user_{name}="{PASSWORD}"' for name in ("jurat", "guest", *ROLES))
PLAIN = f"org.apache.kafka.common.security.plain.PlainLoginModule required {USERS};"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def secured(tmp_path_factory):
    """A broker with a TLS listener that wants a client certificate, and a SASL_SSL one."""
    folder, tls, sasl = tmp_path_factory.mktemp("secured"), free_port(), free_port()
    certificate, key, both = folder / "cert.pem", folder / "key.pem", folder / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=jurat -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    listeners = f"TLS://127.0.0.1:{tls},LOGIN://127.0.0.1:{sasl}"
    properties = {
        "listeners": listeners,
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "TLS:SSL,LOGIN:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "listener.name.tls.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": PLAIN,
        "listener.name.login.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:jurat;User:CN=jurat",
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=jurat,password={PASSWORD}]"]
    async with run_broker(folder / "kafka", 0, {name: str(value) for name, value in properties.items()}, scram):
        login = {"bootstrap": f"127.0.0.1:{sasl}", "security_protocol": "SASL_SSL", "ca_file": str(certificate)}
        login |= {"username": "jurat", "password": PASSWORD}
        mutual = {"bootstrap": f"127.0.0.1:{tls}", "security_protocol": "SSL", "key_file": str(key)}
        yield {
            "PLAIN": login,
            "SCRAM": login | {"sasl_mechanism": "SCRAM-SHA-512"},
            "TLS": mutual | dict.fromkeys(("ca_file", "cert_file"), str(certificate)),
        }


@pytest.mark.parametrize("how", ["PLAIN", "SCRAM", "TLS"])
async def test_the_gate_runs_on_a_secured_broker(secured, how, tmp_path, model):
    async with Site(tmp_path, None, model.url) as site:
        site.configure(kafka=secured[how])
        async with site.runtime(*GATE):
            await site.publish("explanations", {"id": "a", "text": "A FLAW."})
            assert (await site.read("decisions", 1))[0]["outcome"] == "revised"


@pytest.mark.parametrize(
    ("wrong", "said"),
    [({"password": "wrong-horse"}, "password"), ({"username": "guest"}, "ACLs"), ({"ca_file": None}, "ca_file")],
)
async def test_a_refusal_names_the_cure_and_no_password(secured, wrong, said, tmp_path):
    async with Site(tmp_path) as site:
        site.configure(kafka=secured["PLAIN"] | wrong, ops={"log_level": "debug"})
        result = await site.run("run", "intake")
    assert (result.code, said in result.err.splitlines()[-1]) == (1, True), result.err[-500:]
    assert "horse" not in result.err


def documented_acls(prefix):
    """The table in docs/operations.md, as (resource type, name, pattern, principal, host, operation, permission)."""
    topic, group, literal, prefixed, allow = 2, 3, 3, 4, 3
    read, write, describe, describe_configs = 3, 4, 8, 10
    page = (Path(__file__).parents[3] / "docs" / "operations.md").read_text().partition("## ACLs")[2]
    for role in ROLES:
        reads, writes = re.search(rf"^\| `{role}` \|(.*)\|(.*)\|", page, re.MULTILINE).groups()
        grants = [
            (topic, prefix, prefixed, describe),
            (topic, prefix, prefixed, describe_configs),
            (group, prefix, prefixed, describe),
            (group, f"{prefix}.{role}", prefixed, read),
            *((topic, f"{prefix}.{name}", literal, read) for name in re.findall("`(.+?)`", reads)),
            *((topic, f"{prefix}.{name}", literal, write) for name in [*re.findall("`(.+?)`", writes), "status"]),
        ]
        yield from ((*resource, f"User:{role}", "*", operation, allow) for *resource, operation in grants)


class CreateAcls:
    """aiokafka can encode this request, but has no call that sends it."""

    API_KEY = CreateAclsRequest_v1.API_KEY

    def __init__(self, acls):
        self.prepare = lambda versions: CreateAclsRequest_v1(acls)


async def test_the_documented_acls_are_enough(secured, tmp_path, model):
    async with Site(tmp_path, None, model.url) as site:
        site.configure(kafka=secured["PLAIN"])
        await (await site.kafka()).admin._send_request(CreateAcls(list(documented_acls(site.prefix))))
        # The judge starts last, so that no other role finds the rubrics already written.
        running = [
            await site.start(role, environment={"JURAT_KAFKA__USERNAME": role}, wait=role == "critic")
            for role in sorted(ROLES, key=lambda role: role == "judge")
        ]
        await site.publish("explanations", {"id": "a", "text": "A FLAW."}, b"broken")
        await site.publish("pairs", b"broken")
        assert (await site.read("decisions", 1))[0]["outcome"] == "revised"
        await site.read("dead-letters", 2)
        assert [await each.stop() for each in running] == [0] * len(ROLES)
