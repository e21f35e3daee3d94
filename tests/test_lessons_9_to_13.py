"""What the prose of lessons 9 to 13 says, against what their cells show."""

import re
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from tests.lessons import run

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

# A lesson's own check that two results agree, with the answer no; or a question for a picture.
AMISS = re.compile(r"(agree|equals)[^:\n]*: +False|Which reading is right")


def lesson(number):
    (path,) = (Path(__file__).parents[1] / "notebooks").glob(f"{number:02}_*.ipynb")
    return path


@cache
def as_written(number):
    return run(lesson(number), twice=True)


def with_data(number, *own):
    """Run a lesson on a learner's own words, texts or pairs."""
    if number in (10, 11):
        name, next_line = "words" if number == 10 else "texts", "vocab = ["
    else:
        name, next_line = "pairs", "corpus = [f" if number == 12 else "texts = [f"
    return run(lesson(number), {next_line: f"{name} = {list(own)!r}\n{next_line}"})


def title(picture):
    return str(picture).splitlines()[0]


def verdicts(text, heading):
    """The verdicts that lesson 13's `compare` prints under a heading."""
    lines = re.search(rf"^{heading}\n((?:    .*\n)+)", text, re.MULTILINE)[1]
    return [line.split()[0] for line in lines.splitlines()]


@pytest.mark.parametrize("number", range(9, 14))
def test_a_lesson_shows_every_pitfall_and_any_cell_can_be_run_again(number):
    _, text = as_written(number)
    assert " show every pitfall." in text
    assert not AMISS.search(text)


@pytest.mark.parametrize(
    ("number", "own", "hidden"),
    [
        (9, [("a b", "c d"), ("e f", "g h"), ("i j", "k l")], 3),
        (10, ["a", "i"], 2),
        (10, ["hello", "big", "a"], 0),  # sorted rows could also be read as time first
        (11, ["only one text here"], 1),
        (11, ["a", "b c d e f g", "a", "k k k"], 0),
        (12, [("Yes?", "no")], 1),
        (13, [("a b", "c"), ("d e", "f")], 2),
        (13, [("a b c d e", "f g h"), ("b c d", "e f"), ("c", "d")], 0),
    ],
)
def test_right_code_stays_right_on_other_data_and_a_hidden_pitfall_is_named(number, own, hidden):
    _, text = with_data(number, *own)
    assert len(re.findall(r"^Your \w+ hide ", text, re.MULTILINE)) == hidden
    assert not AMISS.search(text)


def test_only_the_model_that_is_trained_on_its_end_token_stops():
    names, text = as_written(9)
    by_mask, by_value = re.findall(r"Padding found .*: loss 0.00\n((?:    .*\n)+)", text)
    assert [line.strip() for line in by_mask.splitlines()] == names["texts"]
    for line, whole in zip(by_value.splitlines(), names["texts"], strict=True):
        assert line.strip().startswith(whole.removesuffix("</s>")) and "</s>" not in line


def test_only_the_sum_of_the_pieces_is_the_loss_of_the_batch():
    whole, averaged, summed = re.search(
        r"whole batch (\S+), averaged (\S+), summed (\S+)", as_written(9)[1]
    ).groups()
    assert whole == summed != averaged


def test_a_learners_dollars_and_long_answers_stay_whole():
    answers = ["It is $45 , 10% off $50 .", "$3 or $4", " ".join(f"word{i}" for i in range(15))]
    _, text = with_data(9, *((f"Question {i} ?", answer) for i, answer in enumerate(answers)))
    assert all(f"? {answer} </s>\n" in text for answer in answers)


def test_lesson_10_takes_any_letters():
    _, text = with_data(10, "Hello", "_a_", "Zoë", "I")
    assert re.search(r"True on real +right +WRONG\nTrue on padding +WRONG +right\n", text)


def test_the_fast_path_hides_keys_whose_float_is_not_zero_as_lesson_10_says():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x, hidden = torch.randn(1, 4, 8), torch.tensor([[False, False, True, True]])

    def agree():
        results = [layer(x, src_key_padding_mask=mask) for mask in (hidden, hidden.float())]
        return torch.allclose(*results, atol=1e-5)

    assert not agree()
    with torch.no_grad():
        assert agree()


def test_the_title_of_lesson_11s_widget_names_the_wrong_documents():
    draw = as_written(11)[0]["draw_errors"]
    for use in ["only the ids", "positions", "mask"]:
        assert title(draw(9, use)) == "WRONG in 2 of 4 documents: “rain is wet”, “hello”"
    assert title(draw(9, "positions and mask")) == "Every document is right"
    assert title(draw(9, "positions and mask", convolution=True)).startswith("WRONG in 2")


def test_the_model_answers_only_after_labels_by_offsets_and_a_prompt_without_the_space():
    names, _ = as_written(12)
    answers = [f" {answer}</s>" for _, answer in names["pairs"]]
    for border in ["by_count", "by_offsets"]:
        model, loss = names["train"](names[border](names["prompts"], names["texts"]))
        assert loss < 0.005
        for prompt, answer in zip(names["prompts"], answers, strict=True):
            assert names["reply"](model, prompt).strip() != answer.strip()
            without_the_space = names["reply"](model, prompt.rstrip())
            assert (without_the_space == answer) == (border == "by_offsets")


def assert_only_counting_fails(names):
    for ending, side in product([" ", "\n", ""], ["right", "left"]):
        by_count = title(names["draw_border"](ending, names["by_count"], side))
        by_offsets = title(names["draw_border"](ending, names["by_offsets"], side))
        assert by_count.startswith("WRONG") == (ending == " " or side == "left")
        assert by_offsets == "Every row trains its answer"


def test_offsets_find_the_border_in_every_setting():
    assert_only_counting_fails(as_written(12)[0])
    pairs = [("How much?", "It is $45, 10% off."), ("Wie heißt du?", "Zoë"), ("你好吗?", "很好")]
    assert_only_counting_fails(with_data(12, *pairs)[0])


def test_a_prompt_that_ends_in_the_colon_leaves_the_space_to_the_answer():
    assert ": [␣green </s>]" in str(as_written(12)[0]["draw_border"](""))


def test_the_chat_trains_the_assistants_turns_unless_the_template_marks_none():
    names, text = as_written(12)
    trained = [token for token in names["dataset"][0]["labels"] if token != -100]
    assert names["tokenizer"].decode(trained) == "no, it is blue</s>it is</s>"
    assert re.search(r"without it +0 trained, loss nan", text)
    assert re.search(r"True +\['<s>', '<s>', .*\n.*False +\['<s>', '<user>'", text)


def test_check_passes_the_loader_until_the_end_token_leaves_the_block():
    def findings(names):
        report = names["sv"].check(names["loader"], vocab=names["tokenizer"])
        return [finding.code for finding in report.findings]

    assert findings(as_written(12)[0]) == []
    broken, _ = run(lesson(12), {"</s>{% endgeneration %}": "{% endgeneration %}</s>"})
    assert findings(broken) == ["end-not-trained"]


def assert_only_the_second_row_survives_each_bug(text):
    for heading in ["Padded on the right", "Absolute, by column", "One column"]:
        assert verdicts(text, heading) == ["WRONG", "correct", "WRONG"], heading
    for heading in ["Padded on the left", "Rotary, by column", "With the cache, against no cache"]:
        assert verdicts(text, heading) == ["correct"] * 3, heading
    assert verdicts(text, "is_causal") == ["WRONG"] * 3


def test_each_bug_of_generation_shows_whatever_the_pairs():
    assert_only_the_second_row_survives_each_bug(as_written(13)[1])
    pairs = [("Hi", "Hello there"), ("Who wrote the book Emma ?", "Jane"), ("2 + 2", "It is $4 .")]
    assert_only_the_second_row_survives_each_bug(with_data(13, *pairs)[1])


def test_the_words_go_wrong_with_the_logits_but_for_the_mask_of_one_column():
    names, text = as_written(13)
    right_words = {f"{prompt} → {answer} </s>" for prompt, answer in names["pairs"]}
    before, one_column = text.split("One column\n")
    assert not right_words & set(re.findall(r"WRONG by \S+ +(.*)", before))
    assert right_words > set(re.findall(r"WRONG by \S+ +(.*)", one_column)) != set()


def test_padding_on_the_right_fails_at_the_first_call_and_is_causal_at_the_second():
    draw = as_written(13)[0]["draw_call"]
    assert title(draw(1, "right", "off")) == "Call 1: WRONG logits in #0, #2"
    assert title(draw(1, "left", "on, with is_causal")) == "Call 1: every row's logits are correct"
    assert title(draw(2, "left", "on, with is_causal")) == "Call 2: WRONG logits in #0, #1, #2"


def test_the_cache_gives_the_logits_of_no_cache_with_rotary_positions_too():
    names, _ = as_written(13)
    _, plain = names["generate"](names["rotary"], names["left"])
    _, cached = names["generate_cached"](names["rotary"], names["left"])
    assert torch.allclose(plain, cached)
