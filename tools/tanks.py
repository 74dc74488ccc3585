"""The example's Python tool: a calculation that no API or table holds."""

from typing import Annotated, TypedDict

_GAS_CONSTANT = 4124.2  # of hydrogen, in J/(kg·K)
_COVOLUME = 0.007691  # in m³/kg, for the Abel-Noble equation of state


class Contents(TypedDict):
    kilograms: float
    kilograms_per_cubic_metre: float


def hydrogen_in_tank(
    litres: Annotated[float, "The tank's inner volume."],
    megapascals: Annotated[float, "Absolute pressure. 10 bar is 1 MPa."],
    celsius: float = 15,
) -> Contents:
    """Calculates the mass of hydrogen in a cylinder, from a given volume and pressure."""
    if not (litres > 0 and 0 < megapascals <= 100 and -50 <= celsius <= 100):
        raise ValueError("it needs a positive volume, 0 to 100 MPa, and -50 to 100 °C")
    pascals = megapascals * 1e6
    density = pascals / (_GAS_CONSTANT * (celsius + 273.15) + _COVOLUME * pascals)
    return {
        "kilograms": round(density * litres / 1000, 3),
        "kilograms_per_cubic_metre": round(density, 1),
    }
