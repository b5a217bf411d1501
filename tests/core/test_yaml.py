import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from sweepgate.core.errors import BadFile
from sweepgate.core.text import check_size, decode
from sweepgate.core.yaml import parse_yaml
from sweepgate.plan.configs.config import split_blocks
from sweepgate.plan.configs.spelling import normalise
from tests.support.samples import MASTER


def test_the_fast_parser_is_installed():
    assert YAML(typ="safe").Parser.__name__ == "CParser"


def test_a_colon_inside_braces_is_text():
    assert parse_yaml("a: {runner: cluster:b300}\n", "f").data == {"a": {"runner": "cluster:b300"}}


def test_a_repeated_key_is_reported_and_the_last_counts():
    document = parse_yaml("a: 1\nb: 2\na: 3\n", "f")
    assert document.data == {"a": 3, "b": 2}
    assert [(found.line, found.related[0].line) for found in document.duplicates] == [(3, 1)]


def test_scalars_that_readers_dispute_are_listed():
    document = parse_yaml("a: 016\nb: 4:00:00\nc: 1e-3\nd: 1.0e-3\ne: 2_048\nf: '016'\n", "f")
    assert document.disputed == [("a",), ("b",), ("c",)]
    assert document.data["e"] == 2048


def test_a_custom_tag_is_read_as_text():
    assert parse_yaml("a: !function utils.score\n", "f").data == {"a": "utils.score"}


def test_merge_keys_yield_to_own_and_earlier_keys():
    data = parse_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\n", "f").data
    assert data["c"] == {"x": 3, "y": 1, "z": 2}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize("text", ["[" * 50_000, BOMB], ids=["nesting", "aliases"])
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(BadFile, match="limit"):
        parse_yaml(text, "f")


def test_a_file_past_the_size_limit_is_refused():
    with pytest.raises(BadFile, match="16 MiB"):
        check_size(2**30, "f")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_another_encoding_is_refused(encoding):
    with pytest.raises(BadFile, match=r"f:1: Byte 0x.. is not UTF-8"):
        decode("a: é\n".encode(encoding), "f")


def test_a_stray_byte_is_located_behind_a_byte_order_mark():
    with pytest.raises(BadFile, match="f:3: Byte 0xE9"):
        decode(b"\xef\xbb\xbfa\n\n\xe9\n", "f")


@given(
    st.lists(
        st.tuples(
            st.integers(0, len(MASTER)), st.sampled_from([*"\n\t:-#&*'\"[{|?%! ", "\n\n", "\r\n", "\n---\n"])
        ),
        max_size=3,
    )
)
def test_blocks_read_as_the_whole_file_does(edits):
    text = MASTER
    for at, fragment in edits:
        text = text[:at] + fragment + text[at:]
    try:
        whole = parse_yaml(text, "f").data
        blocks = {block.key: block.data for block in split_blocks(text, "f")}
    except BadFile as fault:
        assert fault.findings[0].line
    else:
        assert blocks == normalise(whole)
