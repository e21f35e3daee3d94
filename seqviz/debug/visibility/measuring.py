"""Measure a Visibility by running the model: one call for each step, or for each block of steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

import numpy as np

from ...core.masks.visibility import ANY, PAD, Visibility
from ...core.wording import listed, printable
from ..experiment.outputs import Output
from ..experiment.plans import Plan, Row, documents_in
from ..experiment.results import leaves
from ..experiment.running import Runner
from ..experiment.tolerance import Tolerance
from ..report import Finding, Report
from .verdict import blind, crossings

MOST_BLOCKS = 64
_DECADES = 3  # of movement, between the darkest cell and the palest
_DISCRETE = "The output is whole numbers: a move too small to change one is missed."
_COARSE = "Half precision hides small moves: float32 would show more."


class Unmeasurable(Exception):
    def __init__(self, message: str, fix: str, code: str = "nothing-compared") -> None:
        self.report = Report("Nothing was measured.", (Finding(code, "error", message, fix),))


class Measurement:
    """It works on the columns of the runner's base plan, where real steps stand together."""

    def __init__(self, runner: Runner, focus: range, causal: bool) -> None:
        self.runner, self.base = runner, runner.base
        self.rows, self.real = self.base.rows, self.base.mask(runner.left)
        self.numbers = np.array([row.source for row in self.rows])
        self.remarks: list[str] = []
        self.findings: list[Finding] = []
        self.untested = ""
        own = runner.layout.documents[self.numbers]
        self.documents = np.full(own.shape, PAD)
        self.documents[self.real] = own[own != PAD]
        # Where each column of the plan stands in the caller's row.
        self.columns = np.empty(own.shape, np.int64)
        self.columns[self.real] = np.nonzero(own != PAD)[1]
        self.columns[~self.real] = np.nonzero(own == PAD)[1]
        if (self.documents != own).any():
            self.remarks.append("The holes in the mask were closed up, with the padding at an end.")
        self._calibrate()
        self._change_each(focus)
        self._confirm_padding()
        self._confirm_crossings()
        self.sight = self._sight(causal)
        self.findings += [*crossings(self.sight), *self._unmoved()]

    def _calibrate(self) -> None:
        """Find the outputs, and how far rounding can move them."""
        runner, base = self.runner, self.base
        self.reshaped = [base.wider(), *(base.alone(row) for row in self.rows if row.length)]
        again = base._replace(change="again")
        for plan in (again, *self.reshaped, base._replace(change="real")):
            runner.run(plan)
        longest = self.rows[base.lengths.argmax()]
        if longest.length > 1 and {*base.lengths.tolist()} <= {0, longest.length}:
            # A model that trims its padding shows its time axis only on a shorter row.
            runner.run(base.alone(longest._replace(length=longest.length * 3 // 4)))
        self._choose(runner.outputs())
        if again in runner.errors or any(moves.any() for moves in self._moves(again).values()):
            raise Unmeasurable(
                "The same call gives two different results, so a move would prove nothing.",
                "Turn dropout and sampling off, as model.eval() does, and reset any kept state.",
                "not-deterministic",
            )
        runner.run_nudged(max(tolerance.precision for tolerance in self.tolerances))
        self._choose(found := runner.outputs())
        chosen = [output.name for output in self.outputs]
        others = [n for n, o in found.items() if n not in chosen and not (o and o.kind == "whole")]
        one_row = self._changing([range(base.width * (row == longest)) for row in self.rows])
        moved = self._moves(one_row) if len(self.rows) > 1 else {}
        if mixed := [row.source for row, moves in moved.items() if row != longest and moves.any()]:
            self.reshaped = self.reshaped[:1]  # a row alone differs, whatever its padding does
            message = (
                f"The rows move each other: changing row {longest.source} moves row {mixed[0]}. "
                "They were changed together, so a cell may be another row's doing."
            )
            fix = "sv.probe says why. rows=slice(0, 1) measures one row alone."
            self.findings.append(Finding("sees-other-row", "error", message, fix, tuple(mixed)))
        remarks = {
            f"Left out: {printable(listed(others, 4)[1:-1])}. Return one alone to see it.": others,
            _DISCRETE: self.tolerances[0].discrete,
            _COARSE: self.tolerances[0].coarse,
        }
        self.remarks += [words for words, applies in remarks.items() if applies]

    def _choose(self, found: dict[str, Output | None]) -> None:
        """The outputs with the most to tell: a value for each step, and scores rather than ids."""
        ranked = defaultdict(list)
        for output in filter(None, found.values()):
            pieces = output.values[self.base].values()
            if len(pieces) == len(self.rows) and any(piece.size for piece in pieces):
                tolerance, counts = Tolerance(output, self.runner), tuple(map(len, pieces))
                shifted = counts != tuple(self.base.lengths)
                rank = output.kind != "steps", tolerance.discrete, shifted, counts
                ranked[rank].append((output, tolerance))
        if not ranked:
            raise Unmeasurable(
                "The model returns no array with a part for each row.",
                "Return outputs for each step or each row. For a loss, pass rows=slice(0, 1).",
            )
        best = min(ranked, key=lambda rank: rank[:3])
        self.outputs, self.tolerances = zip(*ranked[best], strict=True)
        self.aligned, self.counts = not (best[0] or best[2]), np.array(best[3])

    def _moves(self, plan: Plan) -> dict[Row, np.ndarray]:
        """For each row of a plan, how far each of its output steps is from the base's."""
        moves: dict[Row, np.ndarray] = {}
        if not self.runner.run(plan):
            return moves
        results = dict(leaves(self.runner.results))
        alike = (plan.rows, plan.width) == (self.rows, self.base.width)
        for output, tolerance in zip(self.outputs, self.tolerances, strict=True):
            before = dict(zip(self.rows, output.values[self.base].values(), strict=True))
            result = results.get(output.name, {}).get(plan)
            after = output.values.get(plan) or ({} if result is None else output.cut(plan, result))
            for row, piece in zip(plan.rows, after.values(), strict=False):
                if before[row].size:
                    gaps = tolerance.excess(before[row], piece, same_shape=alike).max(1)
                    moves[row] = np.maximum(moves.get(row, 0), gaps)
        return moves

    def _changing(self, blocks: Sequence[range]) -> Plan:
        """The plan that replaces these columns, a range for each row."""
        firsts = [(self.base.width - row.length) * self.runner.left for row in self.rows]
        steps = (range(b.start - n, b.stop - n) for b, n in zip(blocks, firsts, strict=True))
        return self.base._replace(change="steps", steps=tuple(steps), separators=True)

    def _change_each(self, focus: range) -> None:
        runner, (rows, width) = self.runner, self.real.shape
        most = min(MOST_BLOCKS, runner.most_calls - runner.calls - runner.layout.has_documents)
        cuts = [_blocks(documents, most, focus) for documents in self.documents]
        self.blocks = np.full((rows, width), -1)
        self.moves = np.zeros((rows, self.counts.max(), max(map(len, cuts))), np.float32)
        values, raised = runner.rebuilder.main_values(self.base), ""
        for column, blocks in enumerate(zip_longest(*cuts, fillvalue=range(0))):
            plan = self._changing(blocks)
            changed, moves = runner.rebuilder.main_values(plan) != values, self._moves(plan)
            runner.results.pop(plan, None)
            raised = f" The model raised {runner.errors[plan]}" if plan in runner.errors else raised
            for i, (row, block) in enumerate(zip(self.rows, blocks, strict=True)):
                if moves and changed[i, block].any():
                    self.blocks[i, block] = column
                    self.moves[i, : self.counts[i], column] = moves.get(row, 0)
        if not self.moves.any():
            raise Unmeasurable(
                f"No output moved, whichever step was changed.{raised}",
                "A step is replaced by another of the batch, so pass steps that differ, such as "
                "random ones; and check that the output is finite.",
            )
        longest = max(len(block) for blocks in cuts for block in blocks)
        self.remarks.append(
            f"Changed blocks of up to {longest:,} steps: a block is seen if any of its steps is, "
            "and only queries before it can be found to see the future. times= makes blocks finer."
            if longest > 1
            else "Measured by changing one step at a time."
        )
        if missed := int((self.blocks < 0).sum()):
            self.remarks.append(f"Not changed: {missed:,} of {self.blocks.size:,} steps.{raised}")

    def _of_columns(self, i: int, flags: np.ndarray) -> np.ndarray:
        """The columns of `moves` that hold these steps of a row."""
        return np.unique(self.blocks[i, flags & (self.blocks[i] >= 0)])

    def _confirm_padding(self) -> None:
        """A mask may rightly be made from the pad value, which a changed pad step escapes."""
        reshaped, unsure = [self._moves(plan) for plan in self.reshaped], []
        for i, row in enumerate(self.rows):
            pads = self._of_columns(i, ~self.real[i])
            evidence = [moves[row] for moves in reshaped if row in moves]
            if not evidence and self.moves[i][:, pads].any():
                unsure.append(row.source)
            still = np.flatnonzero(sum(evidence, np.zeros(self.counts[i])) == 0)
            self.moves[i][np.ix_(still, pads)] = 0
        if unsure:
            self.untested = "sees-padding"
            message = (
                "Outputs move when a pad step is changed. That is a leak, unless the model makes "
                "its mask from the pad value, and it takes no other width that would tell."
            )
            fix = "Let the model take any number of steps."
            self.findings.append(Finding("padding-untested", "note", message, fix, tuple(unsure)))

    def _confirm_crossings(self) -> None:
        """Likewise, a model may find the documents by a token at their borders."""
        layout = self.runner.layout
        if not (layout.has_documents and self.aligned):
            return
        crossing = np.zeros(self.moves.shape, bool)
        for i, (documents, real) in enumerate(zip(self.documents, self.real, strict=True)):
            border = np.diff(documents, prepend=PAD) | np.diff(documents, append=PAD)
            for column in self._of_columns(i, real):
                steps, queries = self.blocks[i] == column, np.s_[i, : real.sum(), column]
                other = documents[real] != documents[steps][0]
                crossing[queries] = other & (self.moves[queries] > 0)
                if crossing[queries].any() and not border[steps].any():
                    return
        if not crossing.any():
            return
        i, query, _ = np.argwhere(crossing)[0]
        alone = [part for part in documents_in(self.rows[i], layout) if part.start <= query][-1]
        if self.runner.run(plan := self.base.alone(alone)):
            found = self.runner.outputs()
            for output, tolerance in zip(self.outputs, self.tolerances, strict=True):
                there = output.values[self.base][self.rows[i]][alone.start :][: alone.length]
                piece = getattr(found[output.name], "values", {}).get(plan, {}).get(alone)
                if piece is None or tolerance.excess(there, piece).any():
                    return
            self.moves[crossing] = 0

    def _sight(self, causal: bool) -> Visibility:
        """In the caller's own columns."""
        output, (rows, width) = self.outputs[0], self.real.shape
        queries = width if self.aligned else self.counts.max()
        largest = self.moves[np.isfinite(self.moves)].max(initial=1e-30)
        shades = np.clip(1 + np.log10(self.moves / largest) / _DECADES, 0.01, 1) * (self.moves > 0)
        seen = np.zeros((rows, 1, queries, self.blocks.max() + 1), np.float16)
        owners, places = np.full((rows, queries), PAD), np.tile(np.arange(queries), (rows, 1))
        documents, blocks = np.take_along_axis(
            np.array([self.documents, self.blocks]), self.columns.argsort(1)[None], 2
        )
        self.lines = []  # for each row, the queries that are real
        for i, steps in enumerate(self.counts * (self.base.lengths > 0)):
            real, own = self.columns[i, self.real[i]], np.full(steps, -1)
            if output.kind == "steps":  # the last input that a causal model's output may read
                spare = max(0, len(real) - np.ceil(steps / output.rate))
                own = (np.ceil(np.arange(1, steps + 1) / output.rate) - 1 + spare).astype(int)
            self.lines.append(lines := real if self.aligned else np.arange(steps))
            places[i, lines] = real[np.minimum(own, len(real) - 1)]
            owners[i, lines] = documents[i, places[i, lines]] if output.kind == "steps" else ANY
            seen[i, 0, lines] = shades[i, :steps, : seen.shape[-1]]
        if seen.shape[-1] == width and (blocks >= 0).all():
            seen, blocks = np.take_along_axis(seen, blocks[:, None, None], -1), None
        axes = self.numbers, documents, owners, places, self.aligned
        return Visibility(
            lambda row, part: seen[row, :, part], *axes, causal, measured=True, blocks=blocks
        )

    def _unmoved(self) -> Iterator[Finding]:
        """An output that nothing moves is a fault if it is NaN. A shifted model has one rightly."""
        sight = self.sight
        empty = (sight.tally.seen == 0) & (sight.owners != PAD)
        nan, all_changed = np.zeros_like(empty), (self.blocks >= 0).all(1, keepdims=True)
        for output in self.outputs:
            for i, piece in enumerate(output.values[self.base].values()):
                nan[i, self.lines[i]] |= (piece != piece).any(1)[: len(self.lines[i])]
        fix = "Let each query see at least itself, pad queries too. sv.probe names the layer."
        yield from blind(sight, empty & nan, "error", "NaN whatever is changed: {}.", fix)
        yield from blind(sight, empty & ~nan & all_changed, "note", "Moved by no step: {}.", "")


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
    starts = cuts[:-1]
    wanted = (documents[starts] == PAD) * 2 + ((focus.start <= starts) & (starts < focus.stop))
    order = np.argsort(np.random.default_rng(0).random(len(blocks)) - wanted)
    return [blocks[n] for n in sorted(order[:most])]
