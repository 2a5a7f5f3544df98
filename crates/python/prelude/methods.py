# Methods that the interpreter's types lack. Their names are listed in `lower/expressions.rs`.
def is_latin1(encoding):
    return encoding.lower().replace("-", "").replace("_", "") in (
        "latin1",
        "iso88591",
        "latin",
        "l1",
    )


def in_order(data, byteorder):
    if byteorder not in ("big", "little"):
        raise ValueError("byteorder must be either 'little' or 'big'")
    return data if byteorder == "big" else data[::-1]


def as_needle(wanted):
    return make_bytes([wanted]) if isinstance(wanted, int) else frozen(wanted)


class IntMethods:
    def bit_count(number):
        return f"{number:b}".count("1")

    def bit_length(number):
        return len(f"{abs(number):b}") if number else 0

    def from_bytes(_, data, byteorder="big", *, signed=False):
        data = in_order(data if type(data) is bytes else make_bytes(list(data)), byteorder)
        number = int(data.hex() or "0", 16)
        return number - (1 << 8 * len(data)) if signed and data and data[0] > 127 else number

    def to_bytes(number, length=1, byteorder="big", *, signed=False):
        span = 1 << 8 * length
        least = -(span // 2) if signed else 0
        if not least <= number < least + span:
            raise OverflowError("int too big to convert")
        return in_order(bytes.fromhex(f"{number % span + span:x}"[1:]), byteorder)


class BytesMethods:
    def count(data, wanted, *bounds):
        return data.count(as_needle(wanted), *bounds)

    def find(data, wanted, *bounds):
        return data.find(as_needle(wanted), *bounds)

    def index(data, wanted, *bounds):
        return data.index(as_needle(wanted), *bounds)

    def rfind(data, wanted, *bounds):
        return data.rfind(as_needle(wanted), *bounds)

    def rindex(data, wanted, *bounds):
        return data.rindex(as_needle(wanted), *bounds)

    def decode(data, encoding="utf-8", errors="strict"):
        return _native_latin1(data) if is_latin1(encoding) else data.decode(encoding, errors)

    def maketrans(_, old, new):
        table = dict(zip(old, new, strict=True))
        return make_bytes([table.get(byte, byte) for byte in range(256)])

    def translate(data, table, delete=b""):
        table, delete = range(256) if table is None else table, set(delete)
        return make_bytes([table[byte] for byte in data if byte not in delete])


class StrMethods:
    def encode(text, encoding="utf-8", errors="strict"):
        if not is_latin1(encoding):
            return text.encode(encoding, errors)
        parts = [[ord(c)] if ord(c) < 256 else c.encode("ascii", errors) for c in text]
        return make_bytes([byte for part in parts for byte in part])

    def isprintable(text):
        plain = text.replace("\\", "").replace("'", "")
        return len(repr(plain)) == len(plain) + 2

    def maketrans(_, old, new=None, dropped=""):
        pairs = old.items() if new is None else zip(old, [ord(c) for c in new], strict=True)
        table = {ord(key) if isinstance(key, str) else key: value for key, value in pairs}
        return {**table, **{ord(c): None for c in dropped}}

    def translate(text, table):
        parts = [table.get(ord(c), c) for c in text]
        return "".join([chr(part) if isinstance(part, int) else part or "" for part in parts])


class ListMethods:
    def sort(items, *, key=None, reverse=False):
        refill(items, own_sorted(items, key, reverse))


class SetMethods:
    def union(items, *others):
        return {item for some in [items, *others] for item in some}

    def update(items, *others):
        for other in others:
            items.update(other)

    def intersection(items, *others):
        items = items.copy()
        for other in others:
            items = items.intersection(other)
        return items

    def intersection_update(items, *others):
        refill(items, SetMethods.intersection(items, *others))

    def difference_update(items, *others):
        for other in others:
            subtract_in_place(items, other)


class ArrayType:
    def fromhex(_, text):
        return own_bytearray(bytes.fromhex(text))


METHODS = {
    int: IntMethods,
    bytes: BytesMethods,
    str: StrMethods,
    list: ListMethods,
    set: SetMethods,
}
OF_TYPES = ("from_bytes", "maketrans")


class Holder:
    pass


def holding(name, value):
    holder = Holder()
    setattr(holder, name, value)
    return holder


def owner(value, name):
    """What to take the attribute `name` from, in place of `value`."""
    methods = METHODS.get(type(value))
    if methods is None:
        if is_array(value):
            if not hasattr(ArrayMethods, name):
                return owner(make_bytes(value), name)
            methods = ArrayMethods
        elif value is own_bytearray:
            methods = ArrayType
        elif value is int or value is bytes or value is str or value is set:
            methods = METHODS[value]
            if name not in OF_TYPES and hasattr(methods, name):
                return methods
        elif isinstance(value, RuntimeError):
            kind, _, message = str(value).partition(": ")
            return holding(name, kind if name == "kind" else message)
        elif name == "from_iterable":
            return holding(name, lambda lists: iter([item for items in lists for item in items]))
    if methods is None or not hasattr(methods, name):
        return value
    method = getattr(methods, name)
    return holding(name, lambda *given, **named: method(value, *given, **named))
