# The interpreter's `enumerate` and `zip` copy their items first, so a loop would not see its own
# changes. Decoders and worklists depend on that.
class Enumerating:
    def __init__(self, iterable, start=0):
        self.items = iter(iterable)
        self.index = start - 1

    def __iter__(self):
        return self

    def __next__(self):
        self.index += 1
        return self.index, next(self.items)


class Zipping:
    def __init__(self, *iterables):
        self.sources = [iter(items) for items in iterables]

    def __iter__(self):
        return self

    def __next__(self):
        return tuple([next(items) for items in self.sources])


def lazy_zip(*iterables, strict=False):
    return zip(*iterables, strict=strict) if strict or not iterables else Zipping(*iterables)


def lazy_enumerate(iterable, start=0):
    return Enumerating(iterable, start)


def first(generate, is_wanted):
    """A list of the first wanted item. `generate` offers each, and is stopped at that one."""
    found = []

    def offer(item):
        if is_wanted(item):
            found.append(item)
            raise SystemExit

    try:
        generate(offer)
    except SystemExit:
        if not found:
            raise
    return found


def lazy_any(generate):
    return bool(first(generate, bool))


def lazy_all(generate):
    return not first(generate, lambda item: not item)


def lazy_next(generate, *default):
    return next(iter(first(generate, lambda item: True)), *default)
