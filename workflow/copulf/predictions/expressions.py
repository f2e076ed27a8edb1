"""A quantity that a user writes in terms of the bands, such as `h2 - sfr` or `sfr - mstar < -11`."""

import ast
from collections.abc import Sequence

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, suggestion
from copulf.core.regions import Columns


class Expression:
    """A band's name stands for its base-10 logarithm. A condition is 1 where it holds, and otherwise 0."""

    def __init__(self, text: str, bands: Sequence[str]):
        if not isinstance(text, str):
            raise InputError(f"Give a band or an expression of bands as text, such as '{bands[0]}'.")
        self.text, self.is_band, self.is_condition = text, text in bands, False
        self.bands = [text]
        if not self.is_band:
            self._read(bands)

    def _read(self, bands: Sequence[str]) -> None:
        from simpleeval import InvalidExpression  # Deferred: a lone band needs no parser.

        named = set()

        class Trial(dict[str, Floats]):
            def __missing__(self, name: str) -> Floats:
                if name not in bands:
                    raise InvalidExpression(
                        f"'{name}' is not a band of this model; {suggestion(name, bands)}"
                    )
                named.add(name)
                return np.ones(1)

        try:
            # Python would take the rest of the line for a comment.
            self._tree = ast.parse(self.text.strip().replace("#", "?"), mode="eval").body
            self.is_condition = self._evaluated(Trial()).dtype.kind == "b"
        except (
            InvalidExpression,
            SyntaxError,
            ValueError,
            OverflowError,
            RecursionError,
            MemoryError,
        ) as error:
            reason = (
                str(error) if type(error) is InvalidExpression else "use + - * / **, log10 and comparisons"
            )
            raise InputError(f"'{self.text[:200]}' is not understood: {reason}") from None
        self.bands = [band for band in bands if band in named]
        if not self.bands:
            raise InputError(f"'{self.text[:200]}' names no band; choose from {', '.join(bands)}.")

    def _evaluated(self, values: Columns) -> Floats | Bools:
        from copulf.samples.recipe.arithmetic import Evaluator, Operand  # Deferred, as above.

        def flags(name: str) -> Bools:
            raise ValueError(name)

        return Evaluator(lambda name: Operand(values[name]), flags).value(self._tree).values

    def __call__(self, values: Columns) -> Floats:
        """Return its values, which are NaN wherever one of its bands is."""
        if self.is_band:
            return values[self.text]
        return np.where(np.isnan(sum(values[band] for band in self.bands)), np.nan, self._evaluated(values))

    @property
    def column(self) -> str:
        """Its heading in a table."""
        return f"log_l_{self.text}" if self.is_band else self.text
