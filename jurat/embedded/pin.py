"""Prints kafka-jars.txt for a Kafka release: `python -m jurat.embedded.pin 4.4.0 > jurat/embedded/kafka-jars.txt`."""

import hashlib
import sys
import tempfile
from pathlib import Path

from jgo.maven import Dependency, MavenContext


def main(release: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        maven = MavenContext(repo_cache=Path(scratch))
        kafka = maven.project("org.apache.kafka", "kafka_2.13").at_version(release).artifact()
        jars = [kafka, *(found.artifact for found in maven.resolver.resolve([Dependency(kafka)])[1])]
        slf4j = next(jar.version for jar in jars if jar.artifactId == "slf4j-api")
        jars.append(maven.project("org.slf4j", "slf4j-simple").at_version(slf4j).artifact())
        print("# The embedded broker: Maven coordinates, bytes and SHA-256. Written by pin.py.")
        for jar in jars:
            content = jar.resolve().read_bytes()
            print(f"{jar.groupId}:{jar.artifactId}:{jar.version} {len(content)} {hashlib.sha256(content).hexdigest()}")


if __name__ == "__main__":
    main(sys.argv[1])
