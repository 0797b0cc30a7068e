import pytest

from maasflow.model.text import decode_text, duration, parse_bool, parse_count, parse_seconds, printable


@pytest.mark.parametrize(
    ("typed", "seconds"), [(1200, 1200), ("0.2", 0.2), ("20m", 1200), (" 2H ", 7200), ("1h 30m", 5400), ("90 s", 90)]
)
def test_times_are_read_as_people_type_them(typed, seconds):
    assert parse_seconds(typed) == seconds


@pytest.mark.parametrize("typed", ["soon", "", "-1", "inf", "nan", "1,5", "2x", True, None, "9" * 400])
def test_anything_else_is_not_a_time(typed):
    with pytest.raises(ValueError, match="write seconds"):
        parse_seconds(typed)


@pytest.mark.parametrize("typed", ["-1", "1.5", "two", False, ""])
def test_a_count_is_a_whole_number(typed):
    with pytest.raises(ValueError, match="whole number"):
        parse_count(typed)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_decoded_with_or_without_a_byte_order_mark(encoding, mark):
    assert decode_text(f"{mark}key: pä55\n".encode(encoding)) == "key: pä55\n"


def test_another_encoding_is_not_guessed():
    with pytest.raises(UnicodeDecodeError):
        decode_text("pä55".encode("cp1252"))
    assert decode_text("pä55".encode("cp1252"), "replace") == "p\ufffd55"


def test_booleans_are_read_in_their_usual_spellings():
    assert {parse_bool(typed) for typed in (True, 1, "True", " yes ", "ON", "y")} == {True}
    assert {parse_bool(typed) for typed in (False, 0, "false", "No", "off", "n")} == {False}


@pytest.mark.parametrize("typed", ["", "maybe", 2, None, []])
def test_anything_else_is_not_a_boolean(typed):
    with pytest.raises(ValueError, match="neither true nor false"):
        parse_bool(typed)


def test_durations_are_short():
    assert [duration(seconds) for seconds in (0.24, 45, 1200, 61, 3900)] == ["0.2s", "45s", "20m", "1m01s", "1h05m"]


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[2J\r\nb\u202e\tc\r") == "a\\x1b[2J\nb\\u202e\tc\\r"
