"""Ways to spoil good input."""

from hypothesis import strategies as st


def spoilt(texts, pieces):
    """The texts with a few stretches replaced, each by any characters or by one of the pieces, perhaps repeated."""
    repeated = st.builds(str.__mul__, st.sampled_from(pieces), st.sampled_from([1, 1, 1, 1, 2, 60, 3000]))
    edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), repeated | st.text(max_size=2)), max_size=3)

    def edited(text, edits):
        for share, length, piece in edits:
            at = int(share * len(text))
            text = text[:at] + piece + text[at + length :]
        return text

    return st.builds(edited, texts, edits)


def grown(leaves, forms):
    """Texts in which each form's two gaps hold leaves, or forms again."""
    return st.recursive(
        st.sampled_from(leaves), lambda inner: st.builds(str.format, st.sampled_from(forms), inner, inner), max_leaves=7
    )
