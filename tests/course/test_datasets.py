import numpy as np
import pytest

from seqviz import course


@pytest.mark.parametrize(
    ("split", "count", "frames", "longest"), [("train", 270, 4274, 26), ("test", 370, 5687, 29)]
)
def test_vowels_have_their_published_sizes(split, count, frames, longest):
    recordings, speakers = course.vowels(split)
    lengths = [len(recording) for recording in recordings]
    assert (len(lengths), sum(lengths), min(lengths), max(lengths)) == (count, frames, 7, longest)
    assert {(r.shape[1], r.dtype.name) for r in recordings} == {(12, "float32")}
    assert speakers.shape == (count,)
    assert speakers.dtype == np.int64
    assert np.unique(speakers).tolist() == list(range(9))


def test_a_recording_is_frames_by_coefficients():
    corner = course.vowels()[0][0][:2, :2]
    np.testing.assert_allclose(corner, [[1.860936, -0.207383], [1.891651, -0.193249]], rtol=1e-6)


def test_changing_a_recording_does_not_change_the_next_load():
    course.vowels()[0][0][:] = 0
    assert course.vowels()[0][0].all()


def test_an_unknown_split_is_refused():
    with pytest.raises(ValueError, match=r"'valid'.*train.*test"):
        course.vowels("valid")


def test_sentence_lengths_come_in_one_shuffled_order():
    lengths = course.sentence_lengths()
    assert np.bincount(lengths)[:4].tolist() == [0, 100, 136, 133]
    assert (np.diff(lengths) < 0).mean() > 0.4
    assert np.array_equal(lengths, course.sentence_lengths())
