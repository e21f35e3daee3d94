"""Each recipe of docs/recipes.md, as it is printed, on the real framework."""

import re
from pathlib import Path

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

transformers = pytest.importorskip("transformers")
chats = pytest.importorskip("tests.chats")

PAGE = (Path(__file__).parents[3] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"(?ms)^## (.*?)\n.*?```python\n(.*?)```", PAGE))


def followed(heading, **names):
    exec(RECIPES[heading], names)
    return names


def model():
    config = transformers.LlamaConfig(
        vocab_size=len(chats.tokenizer()),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    return transformers.LlamaForCausalLM(config)


def test_every_recipe_has_a_test():
    assert len(RECIPES) == PAGE.count("```python") == 5


def test_a_trainer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tokenizer, rows = chats.tokenizer(), chats.examples()

    def trainer():
        arguments = transformers.TrainingArguments("out", use_cpu=True)
        collate = transformers.DataCollatorForSeq2Seq(tokenizer)
        return transformers.Trainer(model(), arguments, collate, rows)

    def epoch(loader):
        return [batch["input_ids"].tolist() for batch in loader]

    expected, checked = epoch(trainer().get_train_dataloader()), trainer()
    report = followed("A transformers `Trainer`", trainer=checked, tokenizer=tokenizer)["report"]
    assert report.ok and (tmp_path / "loader.png").exists()
    assert report.counts["trained"] == sum(y != -100 for row in rows for y in row["labels"])
    assert epoch(checked.get_train_dataloader()) == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("packing", [False, True])
def test_an_sft_trainer(packing, tmp_path):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    pairs = [{"prompt": prompt, "completion": answer} for prompt, answer in chats.PAIRS[:40]]
    trainer = trl.SFTTrainer(
        model(),
        trl.SFTConfig(tmp_path, use_cpu=True, bf16=False, packing=packing, max_length=128),
        train_dataset=datasets.Dataset.from_list(pairs),
        processing_class=chats.tokenizer(),
    )
    report = followed("TRL's `SFTTrainer`", trainer=trainer)["report"]
    assert report.ok, str(report)
    answers = [chats.tokenizer().encode(pair["completion"] + "</s>") for pair in pairs]
    assert report.counts["trained"] == sum(map(len, answers))
    assert "Answer: [␣Sales in" in str(report) and ("documents" in str(report)) == packing


@pytest.mark.parametrize("tag_pad", [-100, 0])
def test_a_tagger(tag_pad):
    def collate(rows):
        words = pad_sequence(rows, batch_first=True)
        tags = pad_sequence([(row == 3).long() for row in rows], True, tag_pad)
        return words, tags, torch.tensor([len(row) for row in rows])

    rows = [torch.tensor(row) for row in ([1, 2, 3], [3, 4], [1, 2, 3, 2, 3])] * 4
    report = followed(
        "A `DataLoader` with a tagger",
        loader=DataLoader(rows, 4, collate_fn=collate),
        word_list=["<pad>", "rain", "in", "Oslo", "sleeps"],
        tag_list=["O", "PLACE"],
    )["report"]
    assert "Oslo/PLACE sleeps/O" in str(report)
    assert report.ok == (tag_pad == -100)


def test_a_tf_data_pipeline():
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    texts = ["rain in Oslo", "no rain", "snow and rain in Lima"] * 4
    vectorizer = keras.layers.TextVectorization(vocabulary=["rain", "in", "no", "snow", "and"])
    dataset = tf.data.Dataset.from_tensor_slices((texts, [1, 0, 1] * 4))
    dataset = dataset.map(lambda text, label: (vectorizer(text), label)).padded_batch(4).repeat()
    report = followed("A `tf.data` pipeline", dataset=dataset, vectorizer=vectorizer)["report"]
    assert report.ok and report.counts["rows"] == 400
    assert "snow and rain in [UNK]" in str(report)


def test_a_test():
    test = followed("A test in pytest")["test_the_loader_trains_whole_answers"]
    test(chats.loader(), chats.tokenizer())
    with pytest.raises(AssertionError, match="end-not-trained"):
        test(chats.loader(end=""), chats.tokenizer())
    with pytest.raises(AssertionError, match="cut short"):
        test(chats.loader(max_length=72), chats.tokenizer())
