# The interpreter's own `re` takes no bytes and no function, and reads some patterns unlike Python.
TEMPLATE_ESCAPE = own_re.compile(r"\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|([1-9]\d?)|([\s\S]))")
ESCAPES = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\"))
COMPILED = {}


class Match:
    def __init__(self, pattern, string, found):
        self.re = pattern
        self.string = string
        self.texts = found[1]
        self.spans = found[2]
        ends = [(end, -number) for number, (_, end) in enumerate(self.spans) if number and end >= 0]
        self.lastindex = -max(ends)[1] if ends else None
        self.lastgroup = pattern.names.get(self.lastindex)

    def __repr__(self):
        return f"<re.Match object; span={self.spans[0]}, match={self.texts[0]!r}>"

    def number(self, group):
        number = self.re.groupindex.get(group, group)
        if not isinstance(number, int) or not 0 <= number < len(self.texts):
            raise IndexError("no such group")
        return number

    def group(self, *groups):
        texts = [self.texts[self.number(group)] for group in groups or [0]]
        return texts[0] if len(texts) == 1 else tuple(texts)

    def groups(self, default=None):
        return tuple([default if text is None else text for text in self.texts[1:]])

    def groupdict(self, default=None):
        texts = self.groups(default)
        return {name: texts[number - 1] for name, number in self.re.groupindex.items()}

    def span(self, group=0):
        return self.spans[self.number(group)]

    def start(self, group=0):
        return self.span(group)[0]

    def end(self, group=0):
        return self.span(group)[1]

    def expand(self, template):
        is_bytes = isinstance(template, bytes)
        text = _native_latin1(template) if is_bytes else template
        parts, done = [], 0
        for escape in TEMPLATE_ESCAPE.finditer(text):
            name, octal, number, other = escape.groups()
            if octal:
                part = chr(int(octal, 8))
            elif other in ESCAPES or other and not other.isalpha():
                part = ESCAPES.get(other, escape.group())
            elif other:
                raise own_re.error(f"bad escape \\{other}")
            else:
                group = name or number
                part = self.group(int(group) if group.isdigit() else group) or ""
            part = _native_latin1(part) if isinstance(part, bytes) else part
            parts.extend([text[done : escape.start()], part])
            done = escape.end()
        text = "".join(parts) + text[done:]
        return StrMethods.encode(text, "latin-1") if is_bytes else text


def indexable(value):
    if not isinstance(value, Match):
        return value
    return {**dict(enumerate(value.texts)), **value.groupdict()}


class Pattern:
    def __init__(self, pattern, flags):
        self.pattern = pattern
        self.flags = flags
        compiled = _native_compile(pattern, flags)
        self.id = compiled[0]
        self.groups = compiled[1]
        self.groupindex = compiled[2]
        self.names = {number: name for name, number in self.groupindex.items()}

    def scan(self, string, anchor, most, pos=0, endpos=None):
        string = frozen(string) if endpos is None else frozen(string)[: max(endpos, 0)]
        return _native_match(self.id, string, pos, anchor, most)

    def first(self, string, anchor, pos, endpos):
        found = self.scan(string, anchor, 1, pos, endpos)[0]
        return Match(self, string, found[0]) if found else None

    def search(self, string, pos=0, endpos=None):
        return self.first(string, "search", pos, endpos)

    def match(self, string, pos=0, endpos=None):
        return self.first(string, "match", pos, endpos)

    def fullmatch(self, string, pos=0, endpos=None):
        return self.first(string, "fullmatch", pos, endpos)

    def finditer(self, string, pos=0, endpos=None):
        found = self.scan(string, "search", 0, pos, endpos)[0]
        return iter([Match(self, string, one) for one in found])

    def findall(self, string, pos=0, endpos=None):
        found, empty = self.scan(string, "search", 0, pos, endpos)[0], self.pattern[:0]
        if self.groups < 2:
            return [texts[-1] or empty for _, texts, _ in found]
        return [tuple([text or empty for text in texts[1:]]) for _, texts, _ in found]

    def split(self, string, maxsplit=0):
        found, rest = self.scan(string, "search", maxsplit)
        return [part for before, texts, _ in found for part in [before, *texts[1:]]] + [rest]

    def subn(self, repl, string, count=0):
        found, rest = self.scan(string, "search", count)
        parts = []
        for one in found:
            match = Match(self, string, one)
            new = match.expand(repl) if isinstance(repl, (str, bytes)) else repl(match)
            parts.extend([one[0], rest[:0] if new is None else frozen(new)])
        return rest[:0].join(parts) + rest, len(found)

    def sub(self, repl, string, count=0):
        return self.subn(repl, string, count)[0]


class re:
    A = 256
    ASCII = 256
    I = 2
    IGNORECASE = 2
    M = 8
    MULTILINE = 8
    S = 16
    DOTALL = 16
    U = 32
    UNICODE = 32
    X = 64
    VERBOSE = 64
    error = own_re.error

    def compile(pattern, flags=0):
        if isinstance(pattern, Pattern):
            return pattern
        key = (frozen(pattern), flags)
        if key not in COMPILED:
            COMPILED[key] = Pattern(*key)
        return COMPILED[key]

    def escape(pattern):
        if not isinstance(pattern, str):
            return StrMethods.encode(re.escape(_native_latin1(frozen(pattern))), "latin-1")
        return "".join(["\\" + c if c in "()[]{}?*+-|^$\\.&~# \t\n\r\v\f" else c for c in pattern])

    def search(pattern, string, flags=0):
        return re.compile(pattern, flags).search(string)

    def match(pattern, string, flags=0):
        return re.compile(pattern, flags).match(string)

    def fullmatch(pattern, string, flags=0):
        return re.compile(pattern, flags).fullmatch(string)

    def finditer(pattern, string, flags=0):
        return re.compile(pattern, flags).finditer(string)

    def findall(pattern, string, flags=0):
        return re.compile(pattern, flags).findall(string)

    def split(pattern, string, maxsplit=0, flags=0):
        return re.compile(pattern, flags).split(string, maxsplit)

    def subn(pattern, repl, string, count=0, flags=0):
        return re.compile(pattern, flags).subn(repl, string, count)

    def sub(pattern, repl, string, count=0, flags=0):
        return re.compile(pattern, flags).sub(repl, string, count)


re.Match = Match
re.Pattern = Pattern
