# Formatting with `%`.
import re as own_re

FIELD = own_re.compile(r"%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?([\s\S]?)")
BASES = {"d": "d", "i": "d", "u": "d", "o": "o", "x": "x", "X": "X"}


def formatted(template, values, is_bytes):
    left = list(values)[::-1] if isinstance(values, tuple) else [values]

    def take():
        if not left:
            raise TypeError("not enough arguments for format string")
        return left.pop()

    parts, done = [], 0
    for field in FIELD.finditer(template):
        key, flags, width, precision, kind = field.groups()
        parts.append(template[done : field.start()])
        done = field.end()
        if kind == "%":
            parts.append("%")
            continue
        width = take() if width == "*" else int(width or 0)
        if precision is not None:
            precision = take() if precision == "*" else int(precision or 0)
        value = take() if key is None else values[key]
        if is_bytes and kind in ("s", "b"):
            kind, value = "s", _native_latin1(frozen(value))
        parts.append(field_text(value, flags + "-" * (width < 0), abs(width), precision, kind))
    if left and not isinstance(values, dict):
        raise TypeError("not all arguments converted during string formatting")
    return "".join(parts) + template[done:]


def field_text(value, flags, width, precision, kind):
    if kind == "c":
        text = chr(value) if isinstance(value, int) else value
    elif kind in ("s", "r", "a"):
        value = shown(value)
        text = {"s": f"{value!s}", "r": f"{value!r}", "a": f"{value!a}"}[kind][:precision]
    else:
        start, digits = number_text(value, flags, precision, kind)
        fills = "0" in flags and "-" not in flags
        text = start + digits.rjust(width - len(start) if fills else 0, "0")
    return text.ljust(width) if "-" in flags else text.rjust(width)


def number_text(value, flags, precision, kind):
    """The sign and prefix, and the digits."""
    if kind not in BASES and kind not in ("e", "E", "f", "F", "g", "G"):
        raise ValueError(f"unsupported format character '{kind}'")
    if not isinstance(value, int if kind in "oxX" else (int, float)):
        raise TypeError(f"%{kind} format: a number is required, not {type(value).__name__}")
    if kind in BASES:
        digits = f"{int(value):{BASES[kind]}}"
    else:
        digits = f"{float(value):.{6 if precision is None else precision}{kind}}"
    sign = "-" if digits[0] == "-" else "+" if "+" in flags else " " if " " in flags else ""
    prefix = "0" + kind if "#" in flags and kind in "oxX" else ""
    return sign + prefix, digits.lstrip("-").rjust((kind in BASES and precision) or 0, "0")
