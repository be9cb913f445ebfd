"""Squirrel search, HCSSA and surrogate-filtered HCSSA on NumPy and SciPy."""

from optimizers.minimize import hcssa
from optimizers.squirrels import SquirrelSearch
from optimizers.surrogate import propose_filtered_point

__all__ = ["SquirrelSearch", "hcssa", "propose_filtered_point"]
