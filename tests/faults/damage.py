from hypothesis import strategies as st

VALUES = [None, True, 0, -1, 3, 2.5, 1e999, "", "x", "Q5", [], {}, [[]], [None], [0, 1], {"a": 1}]


@st.composite
def damaged(draw, value):
    """A JSON value with one part replaced, or left out."""
    if not (value and isinstance(value, dict | list)) or not draw(st.integers(0, 9)):
        return draw(st.sampled_from(VALUES))
    copy = value.copy()
    place = draw(st.sampled_from([*value] if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 7)):
        copy[place] = draw(damaged(value[place]))
    else:
        del copy[place]
    return copy
