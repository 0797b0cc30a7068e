import re

import pytest

from maasflow.model.patterns import Pattern


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "pattern",
    ["a{e}", "{s}", "a{}", "a{,2}e", r"\N{DIGIT ONE}{2}", "[[:digit:]]", "[]{(]+", r"(?P<x>\d)(?P=x)", r"\{e"],
)
def test_a_pattern_means_what_it_does_to_python(pattern):
    text = "a{e} aae {s} a{} 11 d] ("

    assert Pattern(pattern, 0, 5).sub(r"<\g<0>>", text) == re.sub(pattern, r"<\g<0>>", text)


@pytest.mark.parametrize("pattern", ["a{999999999}", "((a{99}){99}b){99,}", "(?x)(a{999}) {999}"])
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(re.error, match="limit"):
        Pattern(pattern, 0, 5)


def test_time_that_is_used_up_does_not_mean_no_limit():
    with pytest.raises(TimeoutError):
        Pattern("(a|aa)+$", 0, -1).search("a" * 80 + "!")
