class gzip:
    BadGzipFile = ValueError

    def compress(data, compresslevel=9):
        return _native_deflate(frozen(data), compresslevel, 31)

    def decompress(data):
        members, rest = [], frozen(data)
        while rest:
            plain, rest, _ = _native_inflate(rest, 31, True)
            members.append(plain)
            rest = rest.lstrip(b"\0")
        return b"".join(members)
