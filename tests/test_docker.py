"""What can be checked of docker/ without a Docker engine."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest
import yaml

from ls_misc.cli import main

DOCKER = Path(__file__).parent.parent / "docker"
COMPOSE = (DOCKER / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]


def is_banned(address):
    ranges = SERVICES["label-studio"]["environment"]["USER_ADDITIONAL_BANNED_SUBNETS"].split(",")
    return any(ip_address(address) in ip_network(banned) for banned in ranges)


def test_label_studio_may_call_the_listener_and_nothing_else_on_its_network():
    listener = SERVICES["listener"]
    address = listener["networks"]["default"]["ipv4_address"]
    (network,) = yaml.safe_load(COMPOSE)["networks"]["default"]["ipam"]["config"]
    assert [str(host) for host in ip_network(network["subnet"]) if not is_banned(host)] == [address]
    assert listener["environment"]["LS_MISC_PUBLIC_URL"] == f"http://{address}:9090"


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "172.17.0.1", "192.168.1.1", "169.254.0.1", "::1", "fd00::1"],
)
def test_private_ranges_stay_banned(address):
    assert is_banned(address)


def test_every_variable_given_to_the_listener_is_one_that_it_reads():
    read = {option.envvar for option in main.commands["listen"].params} | {"LS_MISC_WEBHOOK_SECRET"}
    in_image = re.findall(r"LS_MISC_\w+", (DOCKER / "Dockerfile").read_text())
    assert {*in_image, *SERVICES["listener"]["environment"]} <= read


def test_the_example_file_lists_every_variable_of_the_compose_file():
    listed = re.findall(r"^(\w+)=", (DOCKER / ".env.example").read_text(), re.MULTILINE)
    assert set(listed) == set(re.findall(r"\$\{(\w+)", COMPOSE))
