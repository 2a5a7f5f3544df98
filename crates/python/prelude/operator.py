class operator:
    def add(left, right):
        return left + right

    def and_(left, right):
        return left & right

    def mul(left, right):
        return left * right

    def or_(left, right):
        return left | right

    def xor(left, right):
        return left ^ right

    def itemgetter(*keys):
        if len(keys) == 1:
            return lambda whole: whole[keys[0]]
        return lambda whole: tuple([whole[key] for key in keys])
