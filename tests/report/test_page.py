"""The HTML report, in a real browser."""

from dataclasses import replace

import pytest
from selenium.webdriver.support.select import Select

from maasflow.model.result import Result
from tests.report.builders import EVENTS, LOG, MIRROR, big_result, make_result

FIVE = make_result("clean", "recovered", "overridden", "mirror", "bmc")


def one(browser, selector):
    return browser.find_element("css selector", selector)


def names(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('details')].filter(row => row.checkVisibility())"
        ".map(row => row.querySelector('b').textContent)"
    )


def test_machines_that_need_attention_come_first_under_their_causes(visit):
    browser = visit(FIVE)

    assert "3 of 5 machines reached Deployed" in one(browser, "h1").text
    assert MIRROR.check in one(browser, "article").text
    assert names(browser) == ["kvm4", "kvm5", "kvm3", "kvm2", "kvm1"]


def test_a_bar_has_each_segment_and_each_recovery_where_it_happened(visit):
    browser = visit(make_result("recovered"))
    bar, dot, deployed = (one(browser, selector).rect for selector in (".bar", ".bar circle", ".bar .deployed"))

    assert (dot["x"] + dot["width"] / 2 - bar["x"]) / bar["width"] == pytest.approx(16 / 32, abs=0.01)
    assert deployed["width"] / bar["width"] == pytest.approx(4 / 32, abs=0.01)


def test_a_failure_in_the_last_second_of_the_run_can_be_seen(visit):
    browser = visit(replace(make_result("mirror"), seconds=26 * 60))

    assert one(browser, ".bar .stopped").rect["width"] > 8


def test_a_row_opens_to_its_log_and_events(visit):
    browser = visit(FIVE)
    assert LOG not in one(browser, "details").text

    one(browser, "summary").click()

    assert LOG in one(browser, "details").text
    assert "\n".join(EVENTS) in one(browser, "details").text


def test_filters_narrow_one_another_and_tiles_and_causes_set_them(visit):
    browser = visit(FIVE)

    Select(one(browser, "#cause")).select_by_value("mirror")
    assert names(browser) == ["kvm4", "kvm2"]
    Select(one(browser, "#outcome")).select_by_value("recovered")
    assert names(browser) == ["kvm2"]
    one(browser, "#name").send_keys("9")
    assert (names(browser), one(browser, "#count").text) == ([], "No machine matches.")
    one(browser, "button[data-cause=mirror]").click()
    assert names(browser) == ["kvm4"]
    one(browser, "button[data-outcome=overridden]").click()
    assert names(browser) == ["kvm3"]


def test_of_five_thousand_machines_a_hundred_are_drawn_and_any_can_be_found(visit):
    result = big_result(5000)
    browser = visit(result)

    assert [result.machines[name].ok for name in names(browser)] == [False] * 100
    one(browser, "#more").click()
    assert one(browser, "#count").text == "Showing 200 of 5000"
    one(browser, "#name").send_keys(" RACK125-kvm40")
    assert names(browser) == ["rack125-kvm40"]


def test_without_scripts_every_machine_is_shown(visit):
    assert len(names(visit(big_result(120), scripts=False))) == 120


def test_the_page_loads_nothing_and_its_policy_lets_nothing_be_loaded(visit):
    browser = visit(FIVE)
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []

    fetched = browser.execute_script("return fetch('data:,').then(() => true, () => false)")

    assert not fetched
    assert "Content Security Policy" in str(browser.get_log("browser"))


def test_it_fits_a_phone_with_every_row_open(visit):
    browser = visit(FIVE, width=340)
    browser.execute_script("for (const row of document.querySelectorAll('details')) row.open = true")

    assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
    assert one(browser, ".bar").rect["width"] > 240


def test_it_follows_the_light_or_dark_setting(visit):
    light, dark = (
        one(visit(FIVE, scheme=scheme), "body").value_of_css_property("color") for scheme in ("light", "dark")
    )

    assert light != dark


def test_a_run_that_never_began_says_why(visit):
    assert "Ended early: refused" in one(visit(Result(error="refused")), "header").text
