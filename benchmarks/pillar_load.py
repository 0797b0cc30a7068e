"""Times the loading of pillars of 500, 5,000 and 50,000 machines: python benchmarks/pillar_load.py [COUNT...]"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from textwrap import indent

from maasflow.pillar import load

HEAD = "maas:\n  region:\n    machines:\n"
MACHINE = """\
      node{n}:
        pxe_interface_mac: "{mac}"
        architecture: amd64/generic
        distro_series: {series}
        power_parameters:
          power_type: ipmi
          power_address: bmc{n}.example.com
          power_user: maas
          power_pass: {password}
"""


def flat(count: int) -> str:
    """Every machine written out."""
    machines = (MACHINE.format(n=n, mac=f"525400{n:06x}", series="noble", password="example") for n in range(count))
    return HEAD + "".join(machines)


def jinja_loop(count: int) -> str:
    """One machine in a loop."""
    body = MACHINE.format(n="{{ n }}", mac="525400{{ '%06x' | format(n) }}", series="noble", password="example")
    return f"{HEAD}{{% for n in range({count}) %}}\n{body}{{% endfor %}}\n"


def reclass(count: int) -> str:
    """A class with three references in each machine."""
    params = "_param:\n  series: noble\n  password: example\n"
    params += "".join(f"  mac{n}: '525400{n:06x}'\n" for n in range(count))
    machines = (
        MACHINE.format(n=n, mac=f"${{_param:mac{n}}}", series="${_param:series}", password="${_param:password}")
        for n in range(count)
    )
    return "parameters:\n" + indent(params + HEAD + "".join(machines), "  ")


def seconds(form: Callable[[int], str], count: int) -> float:
    """Processor seconds for one load, which must give every machine and no error."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "maas.sls")
        file.write_text(form(count))
        start = time.process_time()
        checked = load([file])
        spent = time.process_time() - start
    if checked.errors or len(checked.fleet.machines) != count:
        sys.exit(f"{form.__name__}, {count} machines: {checked.errors[:1]}")
    return spent


def main() -> None:
    """Print each load's time, and its ratio to that of the size before."""
    counts = [int(word) for word in sys.argv[1:]] or [500, 5_000, 50_000]
    print(f"{'form':<12}{'machines':>9}{'CPU s':>8}{'ratio':>7}")
    for form in (flat, jinja_loop, reclass):
        seconds(form, 5)  # imports, and pydantic's schemas
        before = None
        for count in counts:
            spent = seconds(form, count)
            print(f"{form.__name__:<12}{count:>9,}{spent:>8.2f}{f'{spent / before:.1f}' if before else '':>7}")
            before = spent


if __name__ == "__main__":
    main()
