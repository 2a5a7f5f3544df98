# Operators and statements that the interpreter lacks for some types.
from collections import Counter


def counted(value):
    return int(value) if type(value) is bool else value


def add(left, right):
    if is_array(left):
        return own_bytearray(make_bytes(left) + frozen(right))
    return counted(left) + (make_bytes(right) if is_array(right) else counted(right))


def subtract(left, right):
    return counted(left) - counted(right)


def modulo(left, right):
    if type(left) is str:
        return formatted(left, right, False)
    if type(left) is bytes:
        return StrMethods.encode(formatted(_native_latin1(left), right, True), "latin-1")
    return left % right


def is_in(item, whole):
    return (as_needle(item) if type(whole) is bytes else item) in whole


def is_in_with_arrays(item, whole):
    if is_array(whole):
        return is_in(item, frozen(whole))
    if not isinstance(whole, (bytes, dict, set)) and (type(item) is bytes or is_array(item)):
        return frozen(item) in [frozen(other) if type(other) is deque else other for other in whole]
    return is_in(item, whole)


def refill(whole, items):
    items = list(items)
    whole.clear()
    if type(whole) is set:
        whole.update(items)
    else:
        whole.extend(items)
    return whole


def add_in_place(left, right):
    if type(left) is list or is_array(left):
        left.extend(list(right))
    else:
        left = counted(left)
        left += make_bytes(right) if is_array(right) else counted(right)
    return left


def subtract_in_place(left, right):
    if type(left) is set:
        for item in list(right):
            left.discard(item)
    else:
        left = counted(left)
        left -= counted(right)
    return left


def multiply_in_place(left, right):
    return refill(left, left * right) if type(left) in (list, deque) else left * right


def and_in_place(left, right):
    return refill(left, left & right) if type(left) is set else left & right


def xor_in_place(left, right):
    return refill(left, left ^ right) if type(left) is set else left ^ right


def or_in_place(left, right):
    if type(left) is set or type(left) is dict and not isinstance(left, Counter):
        left.update(right)
    else:
        left |= right
    return left


def get_slice(whole, start, stop, step):
    if is_array(whole):
        return deque([whole[at] for at in range(len(whole))[start:stop:step]], MARK)
    return whole[start:stop:step]


def check_sliceable(whole):
    if type(whole) is not list and not is_array(whole):
        raise TypeError(f"'{type(whole).__name__}' object does not support item assignment")


def set_slice(whole, start, stop, step, items):
    check_sliceable(whole)
    places, items = range(len(whole))[start:stop:step], list(items)
    if len(places) == len(items):
        for at, item in zip(places, items):
            whole[at] = item
    elif step in (None, 1):
        old = list(whole)
        before = old[: start or 0]
        refill(whole, before + items + old[len(before) + len(places) :])
    else:
        raise ValueError(f"attempt to assign {len(items)} items to a slice of {len(places)}")


def delete_slice(whole, start, stop, step):
    check_sliceable(whole)
    places = range(len(whole))[start:stop:step]
    refill(whole, [item for at, item in enumerate(whole) if at not in places])


def delete_item(whole, key):
    if type(whole) is deque:
        items = list(whole)
        items.pop(key)
        refill(whole, items)
    else:
        whole.pop(key)
