"""A sample of rows from a law with few atoms: every way in which it can fall, and draws of it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundcalc.checking.laws.base import require
from boundcalc.foundation.matrices import Floats
from boundcalc.quantities.evaluation import DiscreteLaw
from boundcalc.vocabulary.samples import Sample

_MAX_ATOMS = 4096
#: Past this many rows or items, the logarithm of a factorial is off by more than a verdict allows for.
_MAX_LISTED = 2 * 10**6
#: Gauss-Hermite quadrature on so many points is exact up to degree 15.
_NODES = 8


@dataclass(frozen=True)
class NormalLaw:
    """The law of one row: each variable is its mean plus its slope times one standard normal."""

    means: Mapping[str, float]
    slopes: Mapping[str, float]


RowLaw = DiscreteLaw | NormalLaw


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """`size` rows, each of which is one of the atoms. A normal law has the atoms of a quadrature."""

    values: Mapping[str, Floats]
    masses: Floats
    size: int
    population: int | None
    #: The laws of the samples that make up a row, if one of them is normal.
    normals: Sequence[RowLaw] = ()

    @classmethod
    def of(cls, laws: Sequence[RowLaw], sample: Sample) -> DrawnRows:
        """Rows of independent samples side by side, as many as this sample has."""
        tables = [_atoms(law) for law in laws]
        normals = laws if any(isinstance(law, NormalLaw) for law in laws) else ()
        if len(tables) == 1:
            return cls(*tables[0], int(sample.size), sample.population, normals)
        require(math.prod(len(masses) for _, masses in tables) <= _MAX_ATOMS, "a row pairs fewer samples")
        picks = np.array(list(itertools.product(*(range(len(masses)) for _, masses in tables)))).T
        values = {k: v[pick] for (own, _), pick in zip(tables, picks, strict=True) for k, v in own.items()}
        masses = np.prod([own[pick] for (_, own), pick in zip(tables, picks, strict=True)], axis=0)
        return cls(values, masses, int(sample.size), sample.population, normals)

    @property
    def ways(self) -> int:
        """How many lists of counts there are."""
        return math.comb(self.size + len(self.masses) - 1, len(self.masses) - 1)

    @property
    def _items(self) -> Any:
        return np.rint(self.masses * (self.population or 0)).astype(np.int64)

    def _log_chance(self, counts: Any) -> Floats:
        """Of one order of rows with these counts."""
        from scipy.special import gammaln

        if not self.population:
            return counts @ np.log(self.masses)
        falling = gammaln(self._items + 1) - gammaln(np.maximum(self._items - counts + 1, 0))
        return (
            falling.sum(-1) - math.lgamma(self.population + 1) + math.lgamma(self.population - self.size + 1)
        )

    def every_order(self) -> tuple[Any, Floats]:
        """The atom of each row in each sample that can occur, and its ln probability."""
        atoms = len(self.masses)
        orders = np.array(list(itertools.product(range(atoms), repeat=self.size)))
        logs = self._log_chance((orders[..., None] == np.arange(atoms)).sum(1))
        return orders[logs > -math.inf], logs[logs > -math.inf]

    def every_count(self, log_floor: float, most: float) -> tuple[Any, Floats] | None:
        """The same for the count of each atom, down to a floor. None if there are more than `most`."""
        from scipy.special import gammaln

        if max(self.size, self.population or 0) > _MAX_LISTED:
            return None
        counts = np.zeros((1, 0), np.int64)
        for mass in self.masses[:-1]:
            # Bernstein's inequality puts the counts beyond this reach under the floor.
            reach = min(
                self.size, math.sqrt(-2 * log_floor * self.size * min(mass, 0.25)) - log_floor * 2 / 3
            )
            own = np.arange(
                max(int(self.size * mass - reach), 0), min(int(self.size * mass + reach) + 1, self.size) + 1
            )
            if len(counts) * len(own) > 4 * most:
                return None
            counts = np.column_stack([counts.repeat(len(own), 0), np.tile(own, len(counts))])
            counts = counts[counts.sum(1) <= self.size]
        counts = np.column_stack([counts, self.size - counts.sum(1)])
        logs = math.lgamma(self.size + 1) - gammaln(counts + 1).sum(1) + self._log_chance(counts)
        return counts[logs > log_floor], logs[logs > log_floor]

    def in_order(self, counts: Any) -> Any:
        """The atom of each row, with equal rows together."""
        atoms = np.tile(np.arange(len(self.masses)), len(counts))
        return atoms.repeat(counts.ravel()).reshape(len(counts), self.size)

    def draw_counts(self, rng: np.random.Generator, count: int) -> Any:
        if self.population:
            require(self.population < 10**9, "the population is under 1e9")
            return rng.multivariate_hypergeometric(self._items, self.size, count)
        return rng.multinomial(self.size, self.masses, count)

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, Floats]:
        if not self.normals:
            order = rng.permuted(self.in_order(self.draw_counts(rng, count)), axis=1)
            return {name: values[order] for name, values in self.values.items()}
        drawn: dict[str, Floats] = {}
        for law in self.normals:
            if isinstance(law, NormalLaw):
                drawn |= _placed(law, rng.standard_normal((count, self.size)))
            else:
                drawn |= DrawnRows(*_atoms(law), self.size, self.population).draw(rng, count)
        return drawn


def _placed(law: NormalLaw, standard: Floats) -> dict[str, Floats]:
    return {name: mean + law.slopes[name] * standard for name, mean in law.means.items()}


def _atoms(law: RowLaw) -> tuple[dict[str, Floats], Floats]:
    if isinstance(law, NormalLaw):
        points, weights = np.polynomial.hermite_e.hermegauss(_NODES)
        return _placed(law, points), weights / weights.sum()
    columns = {name: np.asarray(values, float) for name, values in law.values.items()}
    return columns, np.asarray(law.masses, float)
