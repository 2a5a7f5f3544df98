# The native layout is that of a 64-bit, little-endian Unix.
SIZES = dict(zip("xcbB?shHiIlLqQfdnNP", [1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 4, 8, 8, 8, 8]))
LAYOUTS = {}


class Struct:
    def __init__(self, format):
        self.format = format
        text = format.decode() if isinstance(format, bytes) else format
        self.order = "big" if text[:1] in (">", "!") else "little"
        is_native = text[:1] not in ("<", ">", "!", "=")
        self.fields = []
        self.size = 0
        for count, code in own_re.findall(r"(\d*)(\S)", text.lstrip("@<>!=")):
            if code not in SIZES:
                raise ValueError(f"bad char '{code}' in struct format")
            count, size = int(count or 1), 8 if is_native and code in "lL" else SIZES[code]
            self.size += -self.size % size if is_native else 0
            if code == "s":
                self.fields.append((code, self.size, count))
            elif code != "x":
                self.fields.extend([(code, self.size + n * size, size) for n in range(count)])
            self.size += count * size

    def read(self, code, data):
        if code in "cs":
            return data
        if code in "fd":
            return _native_unpack_float(in_order(data, self.order))
        number = IntMethods.from_bytes(int, data, self.order, signed=code in "bhilqn")
        return number != 0 if code == "?" else number

    def write(self, code, size, value):
        if code in "cs":
            return frozen(value)[:size].ljust(size, b"\0")
        if code in "fd":
            return in_order(_native_pack_float(float(value), size), self.order)
        if code != "?" and not isinstance(value, int):
            raise ValueError("required argument is not an integer")
        number = int(bool(value) if code == "?" else value)
        try:
            return IntMethods.to_bytes(number, size, self.order, signed=code in "bhilqn")
        except OverflowError:
            raise ValueError(f"{value} is out of range for the '{code}' format")

    def place(self, buffer, offset):
        start = offset + len(buffer) if offset < 0 else offset
        if not 0 <= start <= len(buffer) - self.size:
            raise ValueError(f"{self.size} bytes at {offset} are beyond a buffer of {len(buffer)}")
        return start

    def pack(self, *values):
        if len(values) != len(self.fields):
            raise ValueError(f"pack expected {len(self.fields)} items (got {len(values)})")
        parts, done = [], 0
        for (code, at, size), value in zip(self.fields, values):
            parts.extend([bytes(at - done), self.write(code, size, value)])
            done = at + size
        return b"".join(parts) + bytes(self.size - done)

    def pack_into(self, buffer, offset, *values):
        start = self.place(buffer, offset)
        set_slice(buffer, start, start + self.size, None, self.pack(*values))

    def unpack(self, buffer):
        if len(buffer) != self.size:
            raise ValueError(f"unpack requires a buffer of {self.size} bytes")
        return self.unpack_from(buffer)

    def unpack_from(self, buffer, offset=0):
        start = self.place(buffer, offset)
        data = frozen(get_slice(buffer, start, start + self.size, None))
        if type(data) is not bytes:
            raise TypeError(f"a bytes-like object is required, not '{type(data).__name__}'")
        return tuple([self.read(code, data[at : at + size]) for code, at, size in self.fields])

    def iter_unpack(self, buffer):
        return iter([self.unpack_from(buffer, at) for at in range(0, len(buffer), self.size)])


def layout(format):
    if format not in LAYOUTS:
        LAYOUTS[format] = Struct(format)
    return LAYOUTS[format]


class struct:
    error = ValueError

    def calcsize(format):
        return layout(format).size

    def pack(format, *values):
        return layout(format).pack(*values)

    def pack_into(format, buffer, offset, *values):
        layout(format).pack_into(buffer, offset, *values)

    def unpack(format, buffer):
        return layout(format).unpack(buffer)

    def unpack_from(format, buffer, offset=0):
        return layout(format).unpack_from(buffer, offset)

    def iter_unpack(format, buffer):
        return layout(format).iter_unpack(buffer)


struct.Struct = Struct
