from pathlib import Path

import pytest

from tests.harness import held
from tests.manual import examples

PAGE = "docs/how-to/replace-a-board.rst"
NEW_MAC = "52:54:00:00:09:02"
LOOK, REIMAGE, SYNC = examples(PAGE, "console")
BMC = {"power_address": "198.51.100.12", "power_user": "root", "power_pass": "old"}


@pytest.fixture(autouse=True)
def _corrected_pillar(reader):
    reader.save(*examples(PAGE, "yaml"))


@pytest.mark.parametrize("enlisted", [{}, {"brave-owl": {"mac": NEW_MAC, "status": "New"}}])
def test_the_new_board_is_deployed_under_the_old_name_and_in_the_old_zone(reader, serve, enlisted):
    old = held(2, "Deployed", zone="b2", tags=["kvm"], power_parameters=BMC)
    maas = serve(zones=["b2"], machines={"kvm02": old, **enlisted}, hardware={"*": {"serial": "XK9R02"}})

    reader.follow(LOOK, REIMAGE)

    machine = maas.machine("kvm02")
    assert (machine.status_name, machine.zone, machine.interfaces[0].mac) == ("Deployed", "b2", NEW_MAC)
    assert (reader.asked, maas.machine("brave-owl"), "kvm" in machine.tags) == (["deploy"], None, True)


def test_with_the_same_mac_only_the_login_is_sent(reader, serve):
    old = held(2, "Deployed", mac=NEW_MAC, power_parameters=BMC)
    maas, pillar = serve(machines={"kvm02": old}, hardware={"*": {"serial": "XK2P02"}}), Path("pillar/rack-b2.sls")
    pillar.write_text(pillar.read_text().replace("serial: XK9R02", ""))

    reader.follow(SYNC)

    assert (maas.machine("kvm02").power_parameters["power_pass"], len(maas.writes)) == ("example", 1)


def test_a_record_with_a_bond_that_the_pillar_lacks_is_kept(reader, serve):
    maas = serve(machines={"kvm02": held(2, "Deployed", bond=True, power_parameters=BMC)})

    with pytest.raises(AssertionError, match="its record is not deleted"):
        reader.follow(REIMAGE)

    assert maas.writes == []
