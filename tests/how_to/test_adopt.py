from pathlib import Path

from tests.harness import held
from tests.manual import examples

EXPORT, PROVE, LEAVE_TERRAFORM = examples("docs/how-to/adopt.rst", "console")


def test_an_exported_site_needs_no_change_and_got_no_write(reader, serve):
    maas = serve(
        machines={"kvm01": held(1, "Deployed", bond=True), "kvm02": held(2, "Deployed"), "kvm03": held(3, "Ready")}
    )

    reader.follow(EXPORT, PROVE)

    assert maas.writes == []


def test_terraform_forgets_what_is_in_maas_and_nothing_else(reader):
    others = ["aws_instance.maas_proxy", "module.maas_site.dns_a_record_set.kvm"]
    in_modules = ['module.rack["b 2"].maas_instance.kvm["kvm01"]', 'module.site["ams.example"].module.b2.maas_tag.kvm']
    state = "\n".join(["maas_machine.kvm[0]", *in_modules, *others]) + "\n"
    Path("resources").write_text(state)

    reader.follow(LEAVE_TERRAFORM)

    assert Path("resources").read_text().splitlines() == others
    assert Path("before-maasflow.tfstate").read_text() == state
