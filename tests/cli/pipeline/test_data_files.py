"""Buffers from and to .npy and .csv files, and files of types that are refused. NumPy is the other side."""

import io

import numpy as np
import pytest
from PIL import Image
from pipelines import TWICE, execute, pipeline, uints

NUMBERS = np.arange(24, dtype="<f4")
TEXTURE = {"Format": "Float32", "Channels": 2, "OutputProps": {"Width": 4, "Height": 3}}


def export(folder, keys, output="out.bin", **options):
    file = pipeline("twice", {"Numbers": uints(1), "Probe": keys})
    return execute(folder, file, "-r", "Probe", "-o", output, **options)


def load(folder, keys):
    export(folder, keys)
    return (folder / "out.bin").read_bytes()


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("format", "dtype"),
    [("Float16", "f2"), ("Float64", "f8"), ("Int8", "i1"), ("UInt16", "u2"), ("Int64", "i8"), ("Hex32", "f4")],
)
def test_npy_dtypes(tmp_path, format, dtype, order):
    (tmp_path / "a.NPY").write_bytes(npy(NUMBERS.astype(order + dtype)))
    assert load(tmp_path, {"Format": format, "File": "a.NPY"}) == NUMBERS.astype("<" + dtype).tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(24,), (12, 2), (3, 4, 2), (1, 3, 4, 2)])
def test_npy_in_fortran_order(tmp_path, shape, version):
    (tmp_path / "a.npy").write_bytes(npy(np.asfortranarray(NUMBERS.reshape(shape)), version))
    assert load(tmp_path, TEXTURE | {"File": "a.npy"}) == NUMBERS.tobytes()


def test_npy_bools_take_four_bytes(tmp_path):
    np.save(tmp_path / "a.npy", [True, False])
    assert load(tmp_path, {"Format": "Bool", "File": "a.npy"}) == bytes([1, 0, 0, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("keys", "shape", "dtype"),
    [
        ({"Format": "Int16"}, (24,), "i2"),
        ({"Format": "Float32", "Stride": 12}, (8, 3), "f4"),
        (TEXTURE, (3, 4, 2), "f4"),
        ({"Format": "R8G8B8A8_UNORM", "OutputProps": {"Width": 3, "Height": 1, "ArraySlices": 2}}, (2, 1, 3, 4), "u1"),
    ],
)
def test_written_arrays(tmp_path, keys, shape, dtype):
    keys = keys | {"Data": list(range(24))}
    export(tmp_path, keys, "out.npy")
    array = np.load(tmp_path / "out.npy")
    assert (array.shape, array.dtype, array.ravel().tolist()) == (shape, np.dtype(dtype), keys["Data"])
    export(tmp_path, keys, "out.csv")
    assert np.loadtxt(tmp_path / "out.csv", delimiter=",").ravel().tolist() == keys["Data"]


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5\n-3,4\n",
        "\ufeffx,y\r\n1, 2.5\r\n\r\n-3, 4",
        '"a,b";"c"\n"1";"2.5"\n"-3";"4"\n;\n',
        "# x y\n1\t2.5\r-3\t4e0\r",
        "1,2.5,\n-3,4,\n",
        "1\n2.5\n-3\n4\n",
        "1.000;2.5\n-3;4\n",
        "1.000,2.500\n-3.000,4.000\n",
    ],
)
def test_csv_dialects(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    data = load(tmp_path, {"Format": "Float32", "Channels": 2, "File": "a.csv"})
    assert np.frombuffer(data, "<f4").tolist() == [1, 2.5, -3, 4]


@pytest.mark.parametrize("fmt", ["%.18e", "%.1f", "%d"])
def test_whole_numbers_as_numpy_saves_them(tmp_path, fmt):
    numbers = np.int32([[0, -7], [2**31 - 1, 1000]])
    np.savetxt(tmp_path / "a.csv", numbers, fmt, ",")
    assert load(tmp_path, {"Format": "Int32", "File": "a.csv"}) == numbers.tobytes()


@pytest.mark.parametrize("columns", [1, 2, 8, 24])
def test_a_texture_from_a_table(tmp_path, columns):
    np.savetxt(tmp_path / "a.csv", NUMBERS.reshape(-1, columns), delimiter=",")
    assert load(tmp_path, TEXTURE | {"File": "a.csv"}) == NUMBERS.tobytes()


@pytest.mark.parametrize(
    ("slot", "format", "dtype", "message"),
    [
        ("Numbers", "UInt32", "u4", None),
        ("Numbers", "Hex32", "f4", None),
        ("Numbers", "UInt8", "u1", None),
        ("Numbers", "Float32", "f4", "'Numbers': the array is float32, but the shader reads uint32"),
        ("Numbers", "UInt64", "u8", "a.npy does not suit 'Numbers': the array is uint64"),
        ("Params", "Float64", "f8", "the array is float64, but the shader reads uint32 ('add')"),
    ],
)
def test_an_array_has_the_dtype_of_the_shader(tmp_path, slot, format, dtype, message):
    np.save(tmp_path / "a.npy", np.array([3, 0, 0, 0], dtype))
    file = pipeline("twice", {"Numbers": uints(1)} | {slot: {"Format": format, "File": "a.npy"}})
    done = execute(tmp_path, file, "-r", "Numbers", "-o", "out.bin", status=2 if message else 0)
    if message:
        assert message in done.stderr
    else:
        assert np.fromfile(tmp_path / "out.bin", "u4")[0] == np.array([3, 0, 0, 0], dtype).view("u4")[0] * 2


def picture(format):
    file = io.BytesIO()
    Image.new("RGB", (4, 3)).save(file, format)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "contents", "keys", "message"),
    [
        ("a.npy", npy(np.zeros(4)), {}, "holds float64, but buffer 'Probe' is Float32, which takes float32"),
        ("a.npy", npy(np.zeros(4, "i4")), {}, "holds int32"),
        ("a.npy", npy(np.zeros(4, "c8")), {}, "dtype '<c8' is no float"),
        ("a.npy", npy(np.zeros(4, "f4,i4")), {}, "structured dtype"),
        ("a.npy", npy(NUMBERS.reshape(8, 3)), {"Stride": 16}, "shape (8, 3), but buffer 'Probe' takes rows of 4"),
        ("a.npy", npy(NUMBERS.reshape(4, 3, 2)), TEXTURE, "takes (3, 4, 2)"),
        ("a.npy", npy(NUMBERS.reshape(8, 3)), {"ArraySize": 3}, "takes (3, 8)"),
        ("a.obj", b"v 0 0 0\nf 1 1 1\n", {"Format": "Float16"}, "the corners of a.obj are Float32, not Float16"),
        ("a.npy", npy(NUMBERS)[:-1], {}, "calls for 96 bytes, but 95 follow"),
        ("a.npy", npy(NUMBERS)[:9], {}, "ends inside its NumPy header"),
        ("a.npy", bytes(16), {}, "not a NumPy array"),
        ("a.csv", b"1,2\n3\n", {}, "a.csv:2:1: error: this row has 1 cells, but the first has 2"),
        ("a.csv", b"1,2,3\n4,,6\n", {}, "a.csv:2:3: error: expected a number"),
        ("a.csv", b"1,5;2\n", {}, "could mark decimals or thousands"),
        ("a.csv", b",0\n0,1.5\n", {}, "numbers the rows"),
        ("a.csv", b"id,value\n0,1.5\n", {}, "names 2 columns"),
        ("a.csv", b"1,2,3\n" * 4, {"Channels": 4}, "rows of 3 numbers"),
        ("a.csv", b"1;2\n3.000;4\n", {}, "a.csv:2:1: error: between semicolons, the point in '3.000'"),
        ("a.csv", b"1,2.5\n", {"Format": "Int32"}, "expected an integer, found '2.5'"),
        ("a.csv", b"1,2.000\n", {"Format": "Int32"}, "expected an integer, found '2.000'"),
        ("a.csv", b"1,2,3,4,5,6\n" * 4, TEXTURE, "rows of 6 numbers, but a row of texture 'Probe' has 8"),
        ("a.csv", b"about 1.5\n2\n", {}, "found 'about 1.5'"),
        ("a.csv", "\uff11\n2\n".encode(), {}, "a.csv:1:1: error: expected a number"),
        ("a.csv", b"(2)\n1\n", {}, "found '(2)'"),
        ("a.csv", b"1\n#N/A\n", {}, "found '#N/A'"),
        ("a.csv", "1,2".encode("utf-16"), {}, "UTF-8"),
        ("a.csv", b"x\n", {}, "no numbers"),
        ("a.txt", b"1 2 3 4\n", {}, "name it .csv"),
        ("a.JPG", picture("jpeg"), {}, "a.JPG is a JPEG picture"),
        ("a.bmp", picture("bmp"), {}, "a.bmp is a BMP picture"),
        ("a.Exr", bytes(16), {}, "OpenEXR"),
        ("a.npy.gz", bytes(16), {}, "an archive"),
        ("a.png", picture("jpeg"), {}, "named as a PNG picture, but holds a JPEG picture"),
        ("a.dat", npy(NUMBERS), {}, "holds a NumPy array; name it .npy, or name it .bin"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_inputs(tmp_path, name, contents, keys, message):
    (tmp_path / name).write_bytes(contents)
    assert message in export(tmp_path, {"Format": "Float32", "File": name} | keys, status=2).stderr


@pytest.mark.parametrize(("name", "contents"), [("a.bin", picture("png")), ("a.txt", b"words")], ids=["bin", "txt"])
def test_bytes_on_request(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    assert load(tmp_path, {"Format": "Hex8", "File": name}) == contents


@pytest.mark.parametrize("name", ["a.jpg", "a.EXR", "a.bmp", "a.tiff", "a.npz", "a.obj", "a.txt", "a.yaml"])
def test_refused_outputs(tmp_path, name):
    assert name in export(tmp_path, TEXTURE, name, status=2).stderr
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_endings_of_a_mesh(tmp_path, ending):
    (tmp_path / "a.obj").write_bytes(ending.join(["v 0 0 0", "v 2 0 0", "v 0 3 0", "f 1 2 3"]).encode())
    corners = np.frombuffer(load(tmp_path, {"Format": "Float32", "File": "a.obj"}), "<f4").reshape(3, -1)
    assert corners[:, :3].tolist() == [[0, 0, 0], [2, 0, 0], [0, 3, 0]]


def test_a_path_from_windows(tmp_path):
    keys = {"Format": "Hex8", "File": "data\\a.bin"}
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.bin").write_bytes(b"one")
    assert load(tmp_path, keys) == b"one"
    (tmp_path / "data\\a.bin").write_bytes(b"two")
    assert "could be data/a.bin or" in export(tmp_path, keys, status=2).stderr
    (tmp_path / "data/a.bin").unlink()
    assert load(tmp_path, keys) == b"two"


@pytest.mark.parametrize("folder", ["data\\numbers", "data\\lut", "data\\unit"])
def test_a_path_from_windows_in_double_quotes(tmp_path, folder):
    file = TWICE.replace("Data: [1, 2, 3, 4]", f'File: "{folder}.bin"')
    assert "use single quotes" in execute(tmp_path, file, status=2).stderr
