"""Arrays that overlap in memory are one resource, or are refused."""

import numpy as np
import pytest
from conftest import need_device
from package import DEVICES, kernel, rf

WORDS = "kind=structured_buffer stride=4"
IMAGE = "kind=texture_2d type=i32 channels=1"
SLOT = "ResourceDescriptorHeap[{}]".format

# A[0] = 1; B[1] = 2
MARK = "buf_store %a, 0, 0, 1\nbuf_store %b, 1, 0, 2"
mark = kernel(
    f"binding @A class=uav {WORDS}\nbinding @B class=uav {WORDS} reg=1", f"%a = handle @A, 0\n%b = handle @B, 0\n{MARK}"
)
mark_slots = kernel(f"binding @H class=uav {WORDS} in_heap", f"%a = handle @H, 0\n%b = handle @H, 1\n{MARK}")

# Out[id] = In[id] + 1
increment = kernel(
    f"binding @In class=srv {WORDS}\nbinding @Out class=uav {WORDS}",
    "%in = handle @In, 0\n%out = handle @Out, 0\n%x:i32 = buf_load %in, %id, 0\n%x = iadd %x, 1\n"
    "buf_store %out, %id, 0, %x",
    threads=4,
)


@pytest.fixture(params=DEVICES)
def device(request):
    need_device(request.param)
    return request.param


@pytest.mark.parametrize(
    ("views", "want"),
    [
        (lambda x: (x, x), [1, 2, 9, 9, 9, 9]),
        (lambda x: (x, x.reshape(6, 1)), [1, 2, 9, 9, 9, 9]),
        (lambda x: (x.view("u1"), x[3:]), [1, 9, 9, 9, 2, 9]),
        (lambda x: (x[3:], x[1:4]), [9, 9, 2, 1, 9, 9]),
        (lambda x: (x[::2], x[::2].reshape(3, 1)), [1, 9, 2, 9, 9, 9]),
        (lambda x: (x[::-1], x[::-1]), [9, 9, 9, 9, 2, 1]),
        (lambda x: (x[::2], x[1::2]), [1, 9, 9, 2, 9, 9]),
        (lambda x: (x[::5], x[1:5]), [1, 9, 2, 9, 9, 9]),
    ],
)
def test_both_writes_arrive(device, views, want):
    for shader, keys in (mark, "AB"), (mark_slots, map(SLOT, (0, 1))):
        numbers = np.full(6, 9, "u4")
        shader.dispatch(1, dict(zip(keys, views(numbers), strict=True)), device=device)
        assert numbers.tolist() == want


def test_a_counter_may_lie_in_its_buffer(device):
    shader = kernel(
        f"binding @A class=uav {WORDS} has_counter", "%a = handle @A, 0\n%n = buf_counter %a, 1\nbuf_store %a, %n, 0, 7"
    )
    numbers = np.array([0, 0, 1], "u4")
    shader.dispatch(1, {"A": rf.Buffer(numbers, counter=numbers[2:])}, device=device)
    assert numbers.tolist() == [0, 7, 2]


def test_one_texture_through_two_views(device):
    shader = kernel(
        f"binding @A class=uav {IMAGE}\nbinding @B class=uav {IMAGE} reg=1",
        "%a = handle @A, 0\n%b = handle @B, 0\n"
        "%p = tex_atomic texture=%a x=0 y=0 value0=1 atomic=add\n"
        "%q = tex_atomic texture=%b x=1 y=0 value0=2 atomic=add",
    )
    image = np.zeros((1, 2), "u4")
    shader.dispatch(1, {"A": image, "B": image[..., None]}, device=device)
    assert image.tolist() == [[1, 2]]
    with pytest.raises(rf.Error, match="overlaps that of '.', and they cannot be one resource"):
        shader.dispatch(1, {"A": image, "B": image.T}, device=device)


@pytest.mark.parametrize("views", [lambda x: (x, x[::-1]), lambda x: (x[::2], x[2:]), lambda x: (x[::2], x[::3])])
def test_what_cannot_be_one_resource_is_refused(device, views):
    numbers = np.full(6, 9, "u4")
    first, second = views(numbers)
    with pytest.raises(rf.Error, match="binding 'Out': .* overlaps that of 'In'"):
        increment.dispatch(1, {"In": first, "Out": second}, device=device)
    with pytest.raises(rf.Error, match="the shader wrote to it, but the array overlaps another"):
        mark_slots.dispatch(1, {SLOT(0): first, SLOT(1): second}, device=device)
    assert (numbers == 9).all()


def test_what_is_only_read_may_overlap_in_any_way(device):
    shader = kernel(
        f"binding @H class=srv {WORDS} in_heap\nbinding @Out class=uav {WORDS}",
        "%in = handle @H, %id access=nonuniform\n%out = handle @Out, 0\n%x:i32 = buf_load %in, 1, 0\n"
        "buf_store %out, %id, 0, %x",
        threads=4,
    )
    numbers, out = np.arange(6, dtype="u4"), np.zeros(4, "u4")
    views = numbers, numbers[::2], numbers[::-1], np.broadcast_to(numbers[3], 2)
    shader.dispatch(1, {SLOT(i): view for i, view in enumerate(views)} | {"Out": out}, device=device)
    assert out.tolist() == [1, 2, 4, 3]


def test_a_write_that_cannot_be_kept_is_refused(device):
    frozen, spare = np.zeros(2, "u4"), np.zeros(2, "u4")
    frozen.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(np.zeros(1, "u4"), (2,), (0,))
    for array, reason in (frozen, "is read-only"), (repeated, "has items that overlap"):
        with pytest.raises(rf.Error, match=f"may write to it, but the array {reason}"):
            mark.dispatch(1, {"A": array, "B": spare}, device=device)
        with pytest.raises(rf.Error, match=f"wrote to it, but the array {reason}"):
            mark_slots.dispatch(1, {SLOT(0): array, SLOT(1): spare}, device=device)
        assert not array.any()


def test_the_columns_of_a_matrix_are_separate_resources():
    shader = kernel(
        f"binding @Columns class=uav {WORDS} count=unbounded",
        "%column = handle @Columns, %id access=nonuniform\nbuf_store %column, 1, 0, %id",
        threads=100,
    )
    matrix = np.zeros((2, 3000), "u4")
    shader.dispatch(30, {"Columns": list(matrix.T)}, device="ref")
    assert not matrix[0].any() and (matrix[1] == np.arange(3000)).all()


def test_the_checker_sees_through_slices():
    numbers = np.arange(8, dtype="u4")
    with pytest.raises(rf.CheckError, match="data-race"):
        increment.check(1, {"In": numbers[1:], "Out": numbers[:-1]})
    numbers = np.arange(8, dtype="u4")
    increment.check(1, {"In": numbers[4:], "Out": numbers})
    assert numbers.tolist() == [5, 6, 7, 8, 4, 5, 6, 7]


def test_a_slice_ends_where_it_ends(device):
    numbers = np.array([10, 20, 30, 40, 0, 0, 0, 0], "u4")
    increment.dispatch(1, {"In": numbers[3:4], "Out": numbers[3:]}, device=device)
    assert numbers.tolist() == [10, 20, 30, 41, 1, 1, 1, 0]
