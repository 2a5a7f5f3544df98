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
    return _native_bytes(list(source))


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
    # The interpreter cannot pause for `_native_bytes` while it prints.
    data = bytes.fromhex("".join([f"{byte:02x}" if 0 <= byte < 256 else "?" for byte in array]))
    return f"bytearray({data!r})"


class Shown:
    def __init__(self, array):
        self.array = array

    def __repr__(self):
        return array_text(self.array)


def shown(value):
    return replacing_arrays(value, Shown)


def as_result(value):
    return replacing_arrays(value, array_text)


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
