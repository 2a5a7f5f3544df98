class Decompressor:
    def __init__(self, wbits):
        self.wbits = wbits
        self.fed = b""
        self.given = 0
        self.eof = False
        self.unused_data = b""

    def decompress(self, data):
        self.fed += frozen(data)
        plain, rest, has_ended = _native_inflate(self.fed, self.wbits, False)
        new = plain[self.given :]
        self.given = len(plain)
        self.eof = has_ended
        self.unused_data = rest if has_ended else b""
        return new

    def flush(self):
        return b""


class zlib:
    MAX_WBITS = 15
    error = ValueError

    def adler32(data, value=1):
        low, high = value & 0xFFFF, value >> 16 & 0xFFFF
        for byte in data:
            low += byte
            high += low
        return high % 65521 << 16 | low % 65521

    def crc32(data, value=0):
        return _native_crc32(frozen(data), value & 0xFFFFFFFF)

    def compress(data, level=-1, wbits=15):
        return _native_deflate(frozen(data), level, wbits)

    def decompress(data, wbits=15, bufsize=0):
        return _native_inflate(frozen(data), wbits, True)[0]

    def decompressobj(wbits=15):
        return Decompressor(wbits)
