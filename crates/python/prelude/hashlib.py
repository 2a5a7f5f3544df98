class Hash:
    def __init__(self, name, data):
        self.name = name
        self.parts = []
        self.update(data)

    def update(self, data):
        if isinstance(data, str):
            raise TypeError("Strings must be encoded before hashing")
        self.parts.append(frozen(data))

    def copy(self):
        return Hash(self.name, b"".join(self.parts))

    def digest(self):
        return _native_digest(self.name, b"".join(self.parts))

    def hexdigest(self):
        return self.digest().hex()


def hasher(name):
    return lambda data=b"", usedforsecurity=True: Hash(name, data)


class hashlib:
    md5 = hasher("md5")
    sha1 = hasher("sha1")
    sha224 = hasher("sha224")
    sha256 = hasher("sha256")
    sha384 = hasher("sha384")
    sha512 = hasher("sha512")

    def new(name, data=b""):
        return Hash(name.lower(), data)
