import json
import subprocess
import sys

import jinja2
import pytest
import yaml
from jsonschema import Draft7Validator

from tests.conftest import ROOT
from tests.manual import examples


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    command = [sys.executable, "-m", "maasflow", "check", "--schema"]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path_factory.mktemp("empty")))
    Draft7Validator.check_schema(printed)
    return Draft7Validator(printed)


def in_region(text):
    return {"maas": {"region": yaml.safe_load(text)}}


def as_json(text):
    return json.loads(json.dumps(yaml.safe_load(text)))


def test_the_example_and_the_manual_fit_the_schema(schema):
    for text in [(ROOT / "pillar/maas.sls").read_text(), *examples("docs/pillar.rst", "yaml")]:
        schema.validate(as_json(jinja2.Template(text).render()))


def test_real_pillars_fit_the_schema(schema, shared):
    cases = list(shared.glob("pillars/*/input.*"))

    assert cases
    assert [case.parent.name for case in cases if not schema.is_valid(as_json(case.read_text()))] == []


@pytest.mark.parametrize(
    "text",
    [
        "timeout: {ready: 2h, deployed: 1200, attempts: '2'}",
        "{machines: , subnets: {a: }, zones: [a], pools: {b: }}",
        "{machines: '${_param:machines}', timeout: {attempts: '${_param:n}'}, ~maas_config: {}}",
        "machines: {a: {pxe_interface_mac: 52:54:00:12:34:56, distro_series: 20.10, skip_bmc_config: 'No'}}",
        "machines: {a: {pxe_interface_mac: [5254.0000.00AA, 52-54-00-00-00-ab], user_data: {a: b}}}",
        "recovery: {fio: ALL, recipes: {redeploy: false}}",
    ],
)
def test_the_schema_accepts_what_people_write(schema, text):
    schema.validate(in_region(text))


@pytest.mark.parametrize(
    "text",
    [
        "timeout: {ready: soon}",
        "timeout: {atempts: 2}",
        "machines: [a]",
        "machines: {a: {pxe_interface_mac: '52:54:00:00:01'}}",
        "subnets: {a: {gateway_ip: router}}",
        "subnets: {a: {iprange: {type: static}}}",
        "fabrics: {a: {vlans: {'0': {dhcp: maybe}}}}",
    ],
)
def test_the_schema_refuses_mistakes_also_in_a_reclass_class(schema, text):
    assert not schema.is_valid(in_region(text))
    assert not schema.is_valid({"parameters": in_region(text)})
