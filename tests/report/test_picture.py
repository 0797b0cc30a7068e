import re
import subprocess
import sys
from xml.etree import ElementTree

from tests.conftest import ROOT


def test_the_picture_is_drawn_from_a_simulation_and_loads_nothing_from_outside(tmp_path):
    fresh = tmp_path / "live-view.svg"
    subprocess.run([sys.executable, ROOT / "docs" / "draw_live_view.py", fresh], check=True)

    for picture in (fresh, ROOT / "docs" / "live-view.svg"):
        text = picture.read_text(encoding="utf-8")
        assert {"Simulation", "Attempt", "kvm07", "redeploy"} <= set("".join(ElementTree.XML(text).itertext()).split())
        assert re.findall(r"\w+://[^\"]*|@font-face|@import", text) == ["http://www.w3.org/2000/svg"]
