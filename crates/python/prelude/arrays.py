# A bytearray is a deque that is known by its `maxlen`. So its length, truth, items and loops are
# the interpreter's own, and what is not lowered fails instead of acting as a list.
from collections import deque

MARK = 1 << 40


def is_array(value):
    return type(value) is deque and value.maxlen == MARK


def make_bytes(source=0, encoding=None, errors="strict"):
    if isinstance(source, str):
        if encoding is None:
            raise TypeError("string argument without an encoding")
        return StrMethods.encode(source, encoding, errors)
    if isinstance(source, (int, bytes)):
        return bytes(source)
    items = list(source)
    # The interpreter cannot pause for Rust in a callback, as of `reduce`, where most are short.
    return packed(items) if len(items) <= 16 else _native_bytes(items)


def packed(items):
    if not all([0 <= item < 256 for item in items]):
        raise ValueError("bytes must be in range(0, 256)")
    return bytes.fromhex("".join([f"{counted(item):02x}" for item in items]))


def own_bytearray(source=0, encoding=None, errors="strict"):
    return deque(make_bytes(source, encoding, errors), MARK)


def replacing_arrays(value, replace):
    if is_array(value):
        return replace(value)
    if type(value) in (list, tuple):
        return type(value)([replacing_arrays(item, replace) for item in value])
    if type(value) is dict:
        copy = value.copy()
        for key, item in value.items():
            copy[key] = replacing_arrays(item, replace)
        return copy
    return value


def frozen(value):
    return replacing_arrays(value, make_bytes)


def array_text(array):
    return f"bytearray({packed(array)!r})"


class Shown:
    def __init__(self, array):
        self.array = array

    def __repr__(self):
        return array_text(self.array)


def shown(value):
    return replacing_arrays(value, Shown)


def as_result(value):
    """The value in the types that can leave the interpreter."""
    if value is None or isinstance(value, (str, int, float, bytes)):
        return value
    if is_array(value):
        return array_text(value)
    if isinstance(value, dict):
        return {key: as_result(item) for key, item in value.items()}
    try:
        items = iter(value)
    except TypeError:
        return repr(value)
    return [as_result(item) for item in items]


class ArrayMethods:
    def append(array, byte):
        if not 0 <= byte < 256:
            raise ValueError("byte must be in range(0, 256)")
        array.append(byte)

    def extend(array, more):
        array.extend(make_bytes(list(more)))

    def pop(array, index=-1):
        if index == -1:
            return array.pop()
        byte = array[index]
        delete_item(array, index)
        return byte
