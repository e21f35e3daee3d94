"""Measure a Sight by running the model: one call for each step, or for each block of steps."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...core.sight import ANY, PAD, Sight
from ...core.typeset import count, listed, printable
from ..probe.outputs import Output
from ..probe.plans import Plan, Row, documents_in
from ..probe.results import leaves
from ..probe.running import Runner
from ..probe.tolerance import Tolerance
from ..report import Finding, Report
from .verdict import blind, crossings

MOST_BLOCKS = 64
_DECADES = 3  # of movement, between the darkest cell and the palest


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
        again, fresh = base._replace(change="again"), base._replace(change="real")
        for plan in (again, *self.reshaped, fresh):
            runner.run(plan)
        self._choose_outputs()
        if again in runner.errors or any(moves.any() for moves in self._moves(again).values()):
            raise Unmeasurable(
                "The same call gives two different results, so a move would prove nothing.",
                "Turn dropout and sampling off, as model.eval() does, and reset any kept state.",
                "not-deterministic",
            )
        runner.run_nudged(max(tolerance.precision for _, tolerance in self.outputs))
        chosen = {output.name for output, _ in self.outputs}
        found = runner.outputs()
        self.outputs = [(o, Tolerance(o, runner)) for o in found.values() if o and o.name in chosen]
        if left_out := [printable(name) for name in found if name not in chosen]:
            self.remarks.append(
                f"Left out: {listed(left_out, 4)[1:-1]}. Return one alone to see it."
            )
        if self.outputs[0][1].discrete:
            self.remarks.append(
                "The output is whole numbers: a move too small to flip one is missed."
            )
        elif self.outputs[0][1].coarse:
            self.remarks.append("Half precision hides small moves: float32 would show more.")
        if sum(row.length > 0 for row in self.rows) > 1:
            self._change_one_row()

    def _choose_outputs(self) -> None:
        """Those with the most to tell: a value for each step, and scores rather than ids."""
        found = [
            (output, Tolerance(output, self.runner))
            for output in self.runner.outputs().values()
            if output and (output.kind != "whole" or len(self.rows) == 1)
            if any(piece.size for piece in output.values[self.base].values())
        ]
        if not found:
            raise Unmeasurable(
                "The model returns no array with a part for each row.",
                "Return outputs for each step or each row. For a loss, pass rows=slice(0, 1).",
            )

        def rank(output: Output, tolerance: Tolerance) -> tuple:
            counts = [len(piece) for piece in output.values[self.base].values()]
            return output.kind != "steps", tolerance.discrete, counts != self.base.lengths.tolist()

        def steps(output: Output) -> list[int]:
            return [len(piece) for piece in output.values[self.base].values()]

        best = min(found, key=lambda pair: rank(*pair))
        self.outputs = [
            p for p in found if rank(*p) == rank(*best) and steps(p[0]) == steps(best[0])
        ]
        self.kind, self.rate, self.counts = best[0].kind, best[0].rate, np.array(steps(best[0]))

    def _moves(self, plan: Plan) -> dict[Row, np.ndarray]:
        """For each row of a plan, how far each of its output steps is from the base's."""
        moves: dict[Row, np.ndarray] = {}
        if not self.runner.run(plan):
            return moves
        results = dict(leaves(self.runner.results))
        alike = (plan.rows, plan.width) == (self.rows, self.base.width)
        for output, tolerance in self.outputs:
            before = dict(zip(self.rows, output.values[self.base].values(), strict=True))
            result = results.get(output.name, {}).get(plan)
            after = output.values.get(plan) or ({} if result is None else output.cut(plan, result))
            for row, piece in zip(plan.rows, after.values(), strict=False):
                if before[row].size:
                    gaps = tolerance.excess(before[row], piece, same_shape=alike).max(1)
                    moves[row] = np.maximum(moves.get(row, 0), gaps)
        return moves

    def _changing(self, blocks: list[range]) -> Plan:
        """The plan that replaces these columns, a range for each row."""
        firsts = [(self.base.width - row.length) * self.runner.left for row in self.rows]
        steps = (range(b.start - n, b.stop - n) for b, n in zip(blocks, firsts, strict=True))
        return self.base._replace(change="steps", steps=tuple(steps), separators=True)

    def _change_one_row(self) -> None:
        longest = self.rows[self.base.lengths.argmax()]
        plan = self._changing([range(self.base.width * (row == longest)) for row in self.rows])
        if any(moves.any() for row, moves in self._moves(plan).items() if row != longest):
            self.remarks.append(
                "The rows move each other, and were changed together: a cell may be another "
                "row's doing. sv.probe says why; rows=slice(0, 1) measures one alone."
            )

    def _change_each(self, focus: range) -> None:
        runner, width = self.runner, self.base.width
        spare = 1 + runner.layout.has_documents
        most = min(MOST_BLOCKS, runner.most_calls - runner.calls - spare + 1)
        cuts = [_blocks(documents, most, focus) for documents in self.documents]
        total = max(map(len, cuts))
        self.blocks = np.full(self.real.shape, -1)
        self.moves = np.zeros((len(self.rows), self.counts.max(), total), np.float32)
        values, raised = runner.rebuilder.main_values(self.base), ""
        for column in range(total):
            blocks = [own[column] if column < len(own) else range(0) for own in cuts]
            plan = self._changing(blocks)
            changed = runner.rebuilder.main_values(plan)
            moves = self._moves(plan)
            runner.results.pop(plan, None)
            raised = runner.errors.get(plan, raised)
            for i, (row, block) in enumerate(zip(self.rows, blocks, strict=True)):
                if row in moves and (changed[i, block] != values[i, block]).any():
                    self.blocks[i, block], self.moves[i, : len(moves[row]), column] = (
                        column,
                        moves[row],
                    )
                elif moves and not self.counts[i]:
                    self.blocks[i, block] = column
        if not self.moves.any():
            raise Unmeasurable(
                f"With a step changed, the model raised {raised}"
                if raised
                else "No output moved, whichever step was changed.",
                "A step is replaced by another of the batch, so pass steps that differ, such as "
                "random ones; and check that the output is finite.",
            )
        self.single = width <= most
        how = f"Changed blocks of up to {count(max(len(b) for c in cuts for b in c), 'step')}"
        self.remarks.append(
            f"Changed one step at a time, in {count(runner.calls, 'call')}."
            if self.single
            else f"{how}, in {runner.calls} calls: a block is seen if any of its steps is, and "
            "only queries before it can be found to see the future. times= makes blocks finer."
        )
        if missed := int((self.blocks < 0).sum()):
            why = f" The model raised {raised}" if raised else ""
            self.remarks.append(f"Not changed: {missed:,} of {self.blocks.size:,} steps.{why}")

    def _of_columns(self, i: int, flags: np.ndarray) -> np.ndarray:
        """The columns of `moves` that hold these steps of a row."""
        return np.unique(self.blocks[i, flags & (self.blocks[i] >= 0)])

    def _confirm_padding(self) -> None:
        """A mask may rightly be made from the pad value, which a changed pad step escapes."""
        reshaped, unsure = [self._moves(plan) for plan in self.reshaped], []
        for i, row in enumerate(self.rows):
            pads, evidence = (
                self._of_columns(i, ~self.real[i]),
                [m[row] for m in reshaped if row in m],
            )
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
        if not self.runner.layout.has_documents or (self.counts != self.base.lengths).any():
            return
        crossing, inside = np.zeros(self.moves.shape, bool), False
        for i, row in enumerate(self.rows):
            own = self.documents[i, self.real[i]]
            border = np.diff(self.documents[i], prepend=PAD) | np.diff(
                self.documents[i], append=PAD
            )
            for column in self._of_columns(i, self.real[i]):
                steps = self.blocks[i] == column
                other = (own != self.documents[i, steps][0]) & (
                    self.moves[i, : row.length, column] > 0
                )
                crossing[i, : row.length, column] = other
                inside |= other.any() and not border[steps].any()
        if inside or not crossing.any():
            return
        i, query, _ = np.argwhere(crossing)[0]
        alone = next(
            d for d in documents_in(self.rows[i], self.runner.layout) if query < d.start + d.length
        )
        plan = self.base.alone(alone)
        if self.runner.run(plan):
            found = self.runner.outputs()
            for output, tolerance in self.outputs:
                there = output.values[self.base][self.rows[i]][alone.start :][: alone.length]
                piece = getattr(found[output.name], "values", {}).get(plan, {}).get(alone)
                if piece is None or tolerance.excess(there, piece).any():
                    return
            self.moves[crossing] = 0

    def _sight(self, causal: bool) -> Sight:
        """In the caller's own columns."""
        rows, width = self.real.shape
        aligned = self.kind == "steps" and bool((self.counts == self.base.lengths).all())
        queries = width if aligned else self.counts.max()
        largest = self.moves[np.isfinite(self.moves)].max(initial=1e-30)
        shades = np.clip(1 + np.log10(self.moves / largest) / _DECADES, 0.01, 1) * (self.moves > 0)
        seen = np.zeros((rows, 1, queries, self.blocks.max() + 1), np.float16)
        owners, places = np.full((rows, queries), PAD), np.tile(np.arange(queries), (rows, 1))
        documents, blocks = np.empty((2, rows, width), np.int64)
        self.lines = []  # for each row, the queries that are real
        for i, (row, steps) in enumerate(zip(self.rows, self.counts.tolist(), strict=True)):
            documents[i, self.columns[i]], blocks[i, self.columns[i]] = (
                self.documents[i],
                self.blocks[i],
            )
            real = self.columns[i, self.real[i]] if row.length else self.columns[i, :1]
            own = np.full(steps, -1)
            if self.kind == "steps":  # the last input that an output of a causal model may read
                spare = max(0, row.length - np.ceil(steps / self.rate))
                own = (np.ceil(np.arange(1, steps + 1) / self.rate) - 1 + spare).astype(int)
            lines = real[:steps] if aligned else np.arange(steps)
            places[i, lines] = real[np.minimum(own, len(real) - 1)]
            owners[i, lines] = documents[i, places[i, lines]] if self.kind == "steps" else ANY
            owners[i] = owners[i] if row.length else PAD
            seen[i, 0, lines] = shades[i, :steps, : seen.shape[-1]]
            self.lines.append(lines)
        if self.single and (blocks >= 0).all():
            seen = np.take_along_axis(seen, blocks[:, None, None], -1)
        known = None if self.single and (blocks >= 0).all() else blocks
        return Sight(
            lambda row, part: seen[row, :, part],
            *(self.numbers, documents, owners, places, aligned, causal),
            measured=True,
            blocks=known,
        )

    def _unmoved(self) -> list[Finding]:
        """An output that nothing moves is a fault if it is NaN. A shifted model has one rightly."""
        sight = self.sight
        empty, broken = (
            (sight.tally.seen == 0) & (sight.owners != PAD),
            np.zeros_like(sight.owners, bool),
        )
        for output, _ in self.outputs:
            for i, piece in enumerate(output.values[self.base].values()):
                broken[i, self.lines[i]] |= (piece != piece).any(1)
        whole = (self.blocks >= 0).all(1, keepdims=True)
        fix = "Let each query see at least itself, pad queries too. sv.probe names the layer."
        return [
            *blind(sight, empty & broken, "error", "{} outputs are NaN, whatever is changed.", fix),
            *blind(sight, empty & ~broken & whole, "note", "No step moves {} outputs.", ""),
        ]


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
