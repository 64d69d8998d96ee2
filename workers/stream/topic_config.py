"""Reading and replacing the settings that a topic has of its own."""

from aiokafka import errors
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from tenacity import AsyncRetrying, retry_if_result, stop_after_delay, wait_fixed

from workers.stream.kafka import REQUEST_SECONDS, Kafka

_SET_ON_TOPIC = 1
"""The source, in DescribeConfigs, of a setting that is the topic's own."""


async def own_config(kafka: Kafka, name: str) -> dict[str, str]:
    (response,) = await kafka.insist(kafka.admin.describe_configs, [ConfigResource(ConfigResourceType.TOPIC, name)])
    code, *_, entries = response.resources[0]
    if code:
        raise errors.for_code(code)(f"DescribeConfigs on {name}")
    return {entry[0]: entry[1] for entry in entries if entry[3] == _SET_ON_TOPIC and entry[1] is not None}


async def set_config(kafka: Kafka, name: str, config: dict[str, str]) -> bool:
    """Replace all of a topic's own settings, as AlterConfigs does. False if the broker does not take them."""
    (response,) = await kafka.insist(
        kafka.admin.alter_configs, [ConfigResource(ConfigResourceType.TOPIC, name, config)]
    )
    if response.resources[0][0]:
        return False
    until_shown = AsyncRetrying(
        retry=retry_if_result(lambda shown: shown != config),
        wait=wait_fixed(0.02),
        stop=stop_after_delay(REQUEST_SECONDS),
        retry_error_callback=lambda _: None,
    )
    return await until_shown(own_config, kafka, name) is not None
