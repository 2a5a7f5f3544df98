# Builtins that the interpreter lacks. Its own `sorted`, `map` and the like cannot pause for a tool,
# so these make their calls themselves.
own_ToolError = RuntimeError


def own_callable(value):
    return (
        "function" in str(type(value)) or "method" in str(type(value)) or type(value) is type(int)
    )


def own_filter(test, items):
    return iter([item for item in items if (item if test is None else test(item))])


def own_map(function, *lists):
    return iter([maker(function)(*items) for items in zip(*lists)])


def own_format(value, spec=""):
    return f"{value:{spec}}"


def own_isinstance(value, kind):
    if type(kind) is tuple:
        return any([own_isinstance(value, one) for one in kind])
    return is_array(value) if kind is own_bytearray else isinstance(value, kind)


def own_sorted(items, key=None, reverse=False):
    items = list(items)
    if key is None:
        return sorted(items, reverse=reverse)
    keys = [key(item) for item in items]
    order = sorted(range(len(items)), key=lambda index: keys[index], reverse=reverse)
    return [items[index] for index in order]


def extreme(pick, given, key, options):
    items = list(given[0]) if len(given) == 1 else given
    if key is None or not items:
        return pick(items, **options)
    keys = [key(item) for item in items]
    return items[pick(range(len(items)), key=lambda index: keys[index])]


def own_max(*given, key=None, **options):
    return extreme(max, given, key, options)


def own_min(*given, key=None, **options):
    return extreme(min, given, key, options)


def own_sum(items, start=0):
    return sum([counted(item) for item in items], start)


def own_pow(base, exp, mod=None):
    if mod is None:
        return base**exp
    if exp >= 0:
        return pow(base, exp, mod)
    inverse, other, divisor, rest = 0, 1, abs(mod), base % abs(mod)
    while rest:
        times = divisor // rest
        inverse, other, divisor, rest = other, inverse - times * other, rest, divisor - times * rest
    if divisor != 1:
        raise ValueError("base is not invertible for the given modulus")
    return pow(inverse % mod, -exp, mod)


def make_str(value="", encoding=None, errors=None):
    if encoding is None and errors is None:
        return str(shown(value))
    return BytesMethods.decode(frozen(value), encoding or "utf-8", errors or "strict")


def maker(kind):
    """What to call for a type, which has to stay itself where it is not called."""
    if kind is type:
        return lambda value: own_bytearray if is_array(value) else type(value)
    return make_bytes if kind is bytes else make_str if kind is str else kind


def own_round(number, ndigits=None):
    if ndigits is None:
        return round(number)
    is_decimal = type(number) is float and ndigits >= 0
    return float(f"{number:.{ndigits}f}") if is_decimal else round(number, ndigits)
