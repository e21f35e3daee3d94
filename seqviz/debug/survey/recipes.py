"""Code that applies a survey's boundaries, to paste into the user's own project."""

_TORCH = """\
# PyTorch: lengths[i] is the length of dataset[i], and collate pads a batch
import torch

class Buckets(torch.utils.data.Sampler):
    def __init__(self, lengths, boundaries, batch_size):
        bucket = torch.bucketize(torch.as_tensor(lengths), torch.tensor(boundaries), right=True)
        self.buckets = [torch.where(bucket == k)[0] for k in bucket.unique()]
        self.batch_size = batch_size

    def __iter__(self):
        shuffled = [rows[torch.randperm(len(rows))] for rows in self.buckets]
        batches = [batch for rows in shuffled for batch in rows.split(self.batch_size)]
        return (batches[i].tolist() for i in torch.randperm(len(batches)))

    def __len__(self):
        return sum(len(rows.split(self.batch_size)) for rows in self.buckets)

sampler = Buckets(lengths, {boundaries}, batch_size={batch_size})
loader = torch.utils.data.DataLoader(dataset, batch_sampler=sampler, collate_fn=collate)"""

_TENSORFLOW = """\
# TensorFlow: dataset is not yet batched. To pad with other than 0, add padding_values
import tensorflow as tf

batches = dataset.shuffle({buffer}).bucket_by_sequence_length(
    {measure},
    bucket_boundaries={boundaries},
    bucket_batch_sizes=[{batch_size}] * {buckets},
)"""


def recipes(boundaries: list[int], batch_size: int, rows: int, path: tuple, axis: int) -> str:
    """`path` leads to the sequence in an element of the dataset, and `axis` is its time."""
    # tf.data hands a tuple over as separate arguments, and a dict as one.
    in_dict = path and isinstance(path[0], str)
    sequence = "element" + "".join(f"[{key!r}]" for key in path or (0,))
    return f"{_TORCH}\n\n{_TENSORFLOW}".format(
        boundaries=boundaries,
        batch_size=batch_size,
        buckets=len(boundaries) + 1,
        buffer=min(rows, 10_000),
        measure=f"lambda {'' if in_dict else '*'}element: tf.shape({sequence})[{axis}]",
    )
