import itertools as own_itertools


def choices(items, length, may_follow):
    """Every way to take `length` items, of which each `may_follow` those taken before."""
    items, taken = list(items), [[]]
    for _ in range(length):
        taken = [[*some, at] for some in taken for at in range(len(items)) if may_follow(some, at)]
    return iter([tuple([items[at] for at in some]) for some in taken])


class itertools:
    accumulate = own_itertools.accumulate
    batched = own_itertools.batched
    chain = own_itertools.chain
    count = own_itertools.count
    cycle = own_itertools.cycle
    dropwhile = own_itertools.dropwhile
    islice = own_itertools.islice
    pairwise = own_itertools.pairwise
    repeat = own_itertools.repeat
    starmap = own_itertools.starmap
    takewhile = own_itertools.takewhile
    zip_longest = own_itertools.zip_longest

    def combinations(iterable, r):
        return choices(iterable, r, lambda some, at: not some or at > some[-1])

    def permutations(iterable, r=None):
        items = list(iterable)
        return choices(items, len(items) if r is None else r, lambda some, at: at not in some)

    def product(*iterables, repeat=1):
        rows = [()]
        for items in [list(items) for items in iterables] * repeat:
            rows = [(*row, item) for row in rows for item in items]
        return iter(rows)

    def groupby(iterable, key=None):
        groups = []
        for item in iterable:
            mark = item if key is None else key(item)
            if not groups or groups[-1][0] != mark:
                groups.append((mark, []))
            groups[-1][1].append(item)
        return iter([(mark, iter(items)) for mark, items in groups])
