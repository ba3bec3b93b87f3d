import dataclasses
import enum
import functools
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson as bj
from benchjson.suites.decorator.state import check_close
from benchjson.suites.protocol import CheckFailed

from virtual import defined


def labels(space):
    return [tuple(choice.label for choice in point.choices.values()) for point in space]


class Layout(enum.Enum):
    ROWS = 1


def test_labels_never_hold_an_address():
    values = [
        3,
        0.5,
        "a",
        True,
        None,
        (2, 3),
        (),
        float,
        np.dtype("int8"),
        np.float32,
        np.int64(7),
        len,
        Layout.ROWS,
        ("a", (1, 2)),
    ]
    expected = [
        3,
        0.5,
        "a",
        "True",
        "None",
        "2x3",
        "scalar",
        "float",
        "int8",
        "float32",
        7,
        "len",
        "ROWS",
        "(a,1x2)",
    ]
    assert labels(bj.product(x=values)) == [(label,) for label in expected]
    assert labels(bj.product(op={"first": object(), "second": lambda: 0})) == [
        ("first",),
        ("second",),
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bj.product(x=[object()]), "no stable name"),
        (lambda: bj.product(x=[lambda: 0]), "no stable name"),
        (lambda: bj.product(x=[functools.partial(len)]), "no stable name"),
        (lambda: bj.product(x=[1, 1.0]), "two values called"),
        (lambda: bj.product(x="abc"), "needs a list"),
        (lambda: bj.product(x=[]), "has no values"),
        (lambda: list(bj.product(x=[1]) * {"x": [2]}), "crossed with itself"),
        (lambda: bj.rows("a b", [(1,)]), "one value for each"),
        (lambda: bj.benchmark(devices=["gpu"]), "devices must list"),
        (lambda: bj.benchmark(min_tim=1), "min_tim"),
        (lambda: bj.benchmark({"a": range(10**4), "b": range(10**4)}), "benchjson.sample"),
        (lambda: bj.benchmark({"a": [1]})(lambda state, b: 0), "parameter 'b'"),
        (lambda: bj.benchmark({"threads": [1]})(lambda state: 0), "beside axes"),
        (lambda: bj.sample({"a": [1]}, 1, weights={"a": {2: 1}}), "no value 2"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(bj.UsageError, match=message):
        make()


def test_spaces_combine_and_a_repeated_point_has_both_tags():
    shapes = bj.rows("m, n", [(1, 2), (3, 4)])
    assert labels(shapes * {"t": ["a", "b"]}) == [
        (1, 2, "a"),
        (1, 2, "b"),
        (3, 4, "a"),
        (3, 4, "b"),
    ]
    space = shapes.tagged("short") + bj.rows("m, n", [(3, 4), (5, 6)]).tagged("long")
    made = defined(lambda state, m: None, space, tags=["all"])
    assert [sorted(point.tags) for point in made.points] == [
        ["all", "short"],
        ["all", "long", "short"],
        ["all", "long"],
    ]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(1, 300), st.integers(0, 99))
def test_a_sample_is_seeded_distinct_and_whole_when_asked_for_more(sizes, count, seed):
    axes = {f"a{number}": range(size) for number, size in enumerate(sizes)}
    options = {"seed": seed, "weights": {"a0": {0: 1e6}}, "reject": lambda a0: a0 == 1}
    drawn = labels(bj.sample(axes, count, **options))
    allowed = {point for point in labels(bj.product(**axes)) if point[0] != 1}
    assert len(drawn) == len(set(drawn) & allowed) == min(count, len(allowed))
    assert drawn == labels(bj.sample(axes, count, **options))


def test_a_sample_of_a_vast_space_follows_its_weights():
    axes = {"kind": ["common", "rare", "never"], **{name: range(10**9) for name in "abc"}}
    kinds = Counter(
        point[0] for point in labels(bj.sample(axes, 1000, weights={"kind": [9, 1, 0]}))
    )
    assert (kinds["never"], 70 < kinds["rare"] < 130) == (0, True)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "bool", "complex64"])
def test_random_input(dtype):
    array = bj.random_input((3, 40), dtype)
    assert (array.shape, array.dtype.name) == ((3, 40), dtype)
    assert (array == bj.random_input((3, 40), dtype)).all()
    assert (array != bj.random_input((3, 40), dtype, seed=1)).any()


def test_check_allows_rounding_only():
    ones = np.ones(3, np.float32)
    check_close({"a": [ones * 1.00001, 0.1 + 0.2]}, {"a": [np.ones(3), 0.3]}, None, None)
    for actual, expected in [
        (ones * 1.01, ones),
        (ones[:1], ones),
        (ones * np.nan, ones),
        (np.array([10**17]), np.array([10**17 + 1])),
        ("a", "b"),
        (10**30, 10**30 + 1),
    ]:
        with pytest.raises(CheckFailed):
            check_close(actual, expected, None, None)


@dataclasses.dataclass
class Point:
    x: object


@pytest.mark.parametrize(
    "make",
    [
        *(int, float, complex, Decimal, Fraction, np.uint8, Point),
        lambda n: n + 10**30,
        lambda n: deque([{"a": n}]),
        lambda n: np.array([n + 10**18, -5]),
        lambda n: np.array([n + 10**30]),
        lambda n: Point(np.array([n, n])),
    ],
)
def test_a_given_tolerance_holds_for_every_kind_of_number(make):
    check = bj.State({}, "cpu", 1, print).check
    check(make(100), make(101), atol=2)
    check(make(102), make(100), atol=2, rtol=0)
    check(make(100), make(101), rtol=0.02)
    for other, tolerances in ((101, {}), (103, {"atol": 2}), (97, {"atol": 2})):
        with pytest.raises(CheckFailed):
            check(make(100), make(other), **tolerances)


def test_no_tolerance_excuses_nan_infinity_or_text():
    check = bj.State({}, "cpu", 1, print).check
    check(np.array(["a"]), ["a"], atol=1)
    check(float("inf"), float("inf"), atol=1)
    for pair in (
        (np.nan, np.nan),
        (1.0, np.inf),
        (1j, np.inf),
        ("a", "b"),
        (np.array(["a"]), ["b"]),
    ):
        with pytest.raises(CheckFailed):
            check(*pair, atol=9, rtol=9)
    with pytest.raises(bj.UsageError, match="atol is -1"):
        check(1, 1, atol=-1)


def test_torch_values():
    torch = pytest.importorskip("torch")
    assert labels(bj.product(x=[torch.bfloat16, torch.Size([2, 3]), torch.relu])) == [
        ("bfloat16",),
        ("2x3",),
        ("relu",),
    ]
    tensor = bj.random_input((2, 3), torch.bfloat16)
    assert (tensor.dtype, tensor.shape) == (torch.bfloat16, (2, 3))
    check_close(tensor, bj.random_input((2, 3), device="cpu"), None, None)
    with pytest.raises(CheckFailed):
        check_close(tensor + 1, tensor, None, None)
