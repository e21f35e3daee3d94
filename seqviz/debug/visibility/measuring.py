"""Measure a Visibility by running the model: one call for each step, or for each block of steps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

import numpy as np

from ...core.masks.visibility import ANY, PAD, Visibility
from ...core.wording import listed, printable
from ..experiment.comparing import Experiment
from ..experiment.outputs import sources_of
from ..experiment.results import leaves
from ..experiment.running import Runner
from ..experiment.tolerance import Tolerance
from ..experiment.trials import AGAIN, DOCUMENT, FRESH, OWN, WIDER, Trial
from ..report import Finding, Report
from .verdict import crossings

MOST_CALLS, MOST_BLOCKS = 80, 64
_DECADES = 3  # of movement, between the darkest cell and the palest
_ASK_PROBE = "sv.probe names the first layer that differs."


class Unmeasurable(Exception):
    def __init__(self, message: str, fix: str, code: str = "nothing-compared") -> None:
        self.report = Report("Nothing was measured.", (Finding(code, "error", message, fix),))


class Measurement:
    """`moves` is (rows, queries, blocks): how far each output moves when a block is changed."""

    def __init__(self, runner: Runner, focus: range, causal: bool) -> None:
        self.runner, self.base = runner, runner.base
        self.documents = runner.layout.documents[self.base.sources]
        self.remarks: list[str] = []
        self.findings: list[Finding] = []
        self._run_trials()
        self._choose_outputs()
        self._place_queries()
        if rows := sources_of(self.experiment.not_finite):
            message = f"The output is NaN or infinite on real steps of rows {listed(rows)}."
            self.findings.append(Finding("sees-nothing", "error", message, _ASK_PROBE, rows))
        self.findings += self._change_each_row()
        self._change_each_block(focus)
        self.findings += self._confirm_leaks()
        self.visibility = self._visibility(causal)
        self.findings += crossings(self.visibility)

    def _run_trials(self) -> None:
        """They line the outputs up, show what rounding does, and later confirm a leak."""
        longest = self.base.longest_first().rows[0]
        if {*self.base.lengths.tolist()} <= {0, longest.length}:
            # A model that trims its padding shows its time axis only on a shorter row.
            self.runner.run(longest._replace(length=max(1, longest.length * 3 // 4)).alone())
        self.experiment = Experiment(self.runner)
        self.experiment.run(self.runner, [AGAIN, OWN, WIDER, DOCUMENT, FRESH])
        if AGAIN in self.experiment.skipped or self.experiment.moved(AGAIN):
            raise Unmeasurable(
                "The same call gives two different results, so a move would prove nothing.",
                "Turn dropout and sampling off, as model.eval() does, and reset any kept state.",
                "not-deterministic",
            )
        self.runner.run_nudged(max((t.precision for t in self.experiment.tolerances), default=0))

    def _choose_outputs(self) -> None:
        """Those with the most to tell: a value for each step, and scores rather than ids."""
        found, ranked = self.runner.outputs(), defaultdict(list)
        for output in filter(None, found.values()):
            counts = tuple(len(piece) for piece in output.values[self.base].values())
            if len(counts) == len(self.base.rows) and any(counts):
                tolerance = Tolerance(output, self.runner)
                shifted = counts != tuple(self.base.lengths)
                rank = output.kind != "steps", tolerance.discrete, shifted, counts
                ranked[rank].append((output, tolerance))
        if not ranked:
            raise Unmeasurable(
                "The model returns no array with a part for each row.",
                "Return outputs for each step or each row. For a loss, pass rows=slice(0, 1).",
            )
        pooled, discrete, shifted, counts = best = min(ranked)
        self.outputs, self.tolerances = zip(*ranked[best], strict=True)
        self.aligned, self.counts = not (pooled or shifted), np.array(counts)
        self.names = [output.name for output in self.outputs]
        if len(found) > len(self.names):
            self.remarks.append(f"Of the outputs, measured {printable(listed(self.names, 4))}.")
        if discrete:
            self.remarks.append("The output is whole numbers, which a small move may not change.")

    def _place_queries(self) -> None:
        """Find the lines that are real queries, and the step and document of each."""
        output, real = self.outputs[0], self.documents != PAD
        self.lines = real if self.aligned else np.arange(self.counts.max()) < self.counts[:, None]
        self.places = np.tile(np.arange(self.lines.shape[1]), (len(real), 1))
        for i in () if self.aligned else np.flatnonzero(real.any(1)):
            # The last input that a causal model's output may read.
            columns, steps = np.flatnonzero(real[i]), self.counts[i]
            spare = max(0, len(columns) - np.ceil(steps / output.rate))
            last = np.ceil(np.arange(1, steps + 1) / output.rate) - 1 + spare
            self.places[i, :steps] = columns.take(last.astype(int), mode="clip")
        owners = np.take_along_axis(self.documents, self.places, 1)
        is_real = self.lines & real.any(1, keepdims=True)
        self.owners = np.where(is_real, owners if output.kind == "steps" else ANY, PAD)

    def _moves(self, blocks: Sequence[range]) -> np.ndarray:
        """Shape (rows, queries): how far each output moves if these columns of each row change."""
        plan = self.base._replace(change="steps", steps=tuple(blocks))
        moves = np.zeros(self.lines.shape)
        if not self.runner.run(plan):
            self.experiment.skipped.setdefault(
                FRESH, f"The model raised {self.runner.errors[plan]}"
            )
            return moves
        results = dict(leaves(self.runner.results))
        del self.runner.results[plan]
        for output, tolerance in zip(self.outputs, self.tolerances, strict=True):
            before, after = output.values[self.base], output.cut(plan, results[output.name][plan])
            for i, row in enumerate(after):
                if before[row].size:
                    moves[i, self.lines[i]] += tolerance.excess(before[row], after[row], True).max(
                        1
                    )
        return moves

    def _change_each_row(self) -> Iterator[Finding]:
        """A leak between rows may run one way only, as through an RNN over the batch axis."""
        sources = np.array(self.base.sources)
        for source in sources if len(sources) > 1 else ():
            whole_row = [range(self.base.width if other == source else 0) for other in sources]
            moved = self._moves(whole_row).any(1)
            if mixed := sources[moved & (sources != source)].tolist():
                message = (
                    f"Changing row {source} moves row {mixed[0]}. The rows were then changed "
                    "together, so a cell may be another row's doing."
                )
                fix = "sv.probe names the layer. rows=slice(0, 1) measures one row alone."
                yield Finding("sees-other-row", "error", message, fix, tuple(mixed))
                return

    def _change_each_block(self, focus: range) -> None:
        most = min(MOST_BLOCKS, MOST_CALLS - self.runner.caller.calls)
        cuts = [_blocks(documents, most, focus) for documents in self.documents]
        self.blocks = np.full(self.documents.shape, -1)  # of each step, unless it was not changed
        self.moves = np.zeros((*self.lines.shape, max(map(len, cuts))), np.float32)
        for column, blocks in enumerate(zip_longest(*cuts, fillvalue=range(0))):
            self.moves[..., column] = self._moves(blocks)
            for i, block in enumerate(blocks):
                self.blocks[i, block] = column
        if not self.moves.any():
            raise Unmeasurable(
                "No output moved, whichever step was changed.",
                "A step is replaced by another of the batch, so pass steps that differ, such as "
                "random ones; and check that the output is finite.",
            )
        if (longest := max(len(block) for blocks in cuts for block in blocks)) > 1:
            self.remarks.append(
                f"Changed blocks of up to {longest:,} steps: a block is seen if any of its steps "
                "is, and only queries before it can be found to see the future. times= makes "
                "blocks finer."
            )
        if missed := int((self.blocks < 0).sum()):
            message = f"Not changed, and so not tested: {missed:,} of {self.blocks.size:,} steps."
            fix = "Pass rows with fewer documents."
            self.findings.append(Finding("untested", "warning", message, fix))

    def _differing(self, *trials: Trial) -> np.ndarray:
        """Shape (rows, queries): the outputs that differed in any of these trials."""
        differs = np.zeros(self.lines.shape, bool)
        for d in (d for trial in trials for d in self.experiment.moved(trial)):
            if d.output.name in self.names:
                i = list(d.output.values[self.base]).index(d.row)
                differs[i, np.flatnonzero(self.lines[i])[d.sizes.nonzero()]] = True
        return differs

    def _holding(self, steps: np.ndarray) -> np.ndarray:
        """Shape (rows, 1, blocks): whether a block holds any of these steps."""
        blocks = np.where(steps, self.blocks, -1)[:, None, None]
        return (blocks == np.arange(self.moves.shape[2])[:, None]).any(3)

    def _confirm_leaks(self) -> Iterator[Finding]:
        """Hold the cells against the rows and documents alone.

        A model may rightly find its padding by the pad value, and its documents by a token at
        their borders. Changing those moves outputs, but is no leak if they are the same alone.
        """
        documents, padding = self.documents, self.documents == PAD
        # With NaN, or rows that mix, a row differs alone whatever its padding does.
        is_sound = all(finding.level != "error" for finding in self.findings)
        differs = self._differing(WIDER, OWN) if is_sound else self._differing(WIDER)
        on_padding = self._holding(padding)
        self.moves[on_padding & ~differs[..., None]] = 0
        if is_sound and differs[padding.any(1)].any() and not (on_padding & (self.moves > 0)).any():
            yield _unexplained(WIDER, "No pad step is seen")

        borders = (np.diff(documents, prepend=PAD) | np.diff(documents, append=PAD)) != 0
        crossing = np.zeros(self.moves.shape, bool)
        for document in range(documents.max() + 1):
            is_other = (self.owners >= 0) & (self.owners != document)
            crossing |= is_other[..., None] & self._holding(documents == document)
        if not self.experiment.moved(DOCUMENT):
            self.moves[crossing & self._holding(borders)] = 0
        elif not self.moves[crossing].any():
            yield _unexplained(DOCUMENT, "No step sees another document")

        if documents.max() > 0 and not self.experiment.rows[DOCUMENT]:
            message = "No document could be compared with itself alone."
            yield Finding("untested", "warning", message, "Return an output for each step.")
        if padding.any() or FRESH in self.experiment.skipped:
            yield from self.experiment.not_run()

    def _visibility(self, causal: bool) -> Visibility:
        largest = self.moves[np.isfinite(self.moves)].max(initial=1e-30)
        shades = np.clip(1 + np.log10(self.moves / largest) / _DECADES, 0.01, 1) * (self.moves > 0)
        is_step_by_step = (self.blocks == np.arange(self.base.width)).all()
        return Visibility(
            lambda row, part: shades[row, None, part],
            np.array(self.base.sources),
            self.documents,
            self.owners,
            self.places,
            self.aligned,
            causal,
            measured=True,
            blocks=None if is_step_by_step else self.blocks,
        )


def _unexplained(trial: Trial, clean: str) -> Finding:
    message = f"{clean}, yet the output differs {trial.when}."
    return Finding(trial.code, "error", message, _ASK_PROBE)


def _blocks(documents: np.ndarray, most: int, focus: range) -> list[range]:
    """No block spans a border, and each document has two, so that its future can show."""
    width = len(documents)
    if width <= most:
        return [range(step, step + 1) for step in range(width)]
    borders = np.flatnonzero(np.diff(documents, prepend=ANY, append=ANY))
    cuts = np.union1d(borders, (borders[:-1] + borders[1:]) // 2)
    real = np.flatnonzero(documents[focus] != PAD) + focus.start
    if (spare := most + 1 - len(cuts)) > 0 and len(real):
        cuts = np.union1d(cuts, np.linspace(real[0], real[-1] + 1, spare).round().astype(int))
    blocks = [range(start, stop) for start, stop in pairwise(cuts.tolist())]
    # If there are too many, those from the focus on are measured.
    return [block for block in blocks if block.stop > focus.start or len(blocks) <= most][:most]
