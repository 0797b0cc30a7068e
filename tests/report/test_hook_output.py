"""Hooks' last lines, in each report."""

from xml.etree import ElementTree

from maasflow import Hook, HookResult, MachineResult, Outcome, Result
from maasflow.report.junit import junit
from maasflow.report.page import page
from maasflow.report.salt_comment import comment
from tests.harness import Lab

FOREIGN = "<b>osd.3</b> \x1b[2J is down"


def test_a_failed_hooks_lines_are_shown_once_and_stay_text():
    def verify(_):
        raise RuntimeError(f"{FOREIGN}\nlast")

    result = Lab().deploy(verify=verify, hook_timeout=20)

    assert comment(result).count("| <b>osd.3</b> \\x1b[2J is down") == 1
    assert ElementTree.fromstring(junit(result)).findtext("*/*/failure").count("<b>osd.3</b> \\x1b[2J is down") == 1
    assert page(result).count("<pre>&lt;b&gt;osd.3&lt;/b&gt; \\x1b[2J is down\nlast</pre>") == 1


def test_the_summary_has_only_failed_hooks_and_few_outputs_and_the_files_have_all():
    def machine(n):
        hooks = (
            HookResult(Hook.DRAIN, True, output="moved"),
            HookResult(Hook.ON_FAILURE, False, "signal 9", f"no{n}"),
        )
        return MachineResult(Outcome.BLOCKED, hooks=hooks)

    result = Result("Deployed", {f"kvm{n}": machine(n) for n in range(7)})

    assert "The on-failure hook failed, on 7 machines:" in comment(result)
    assert (comment(result).count("| no"), "moved" in comment(result)) == (5, False)
    assert all("moved" in text and "no6" in text for text in (junit(result), page(result)))
