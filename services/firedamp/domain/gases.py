"""The catalogue of gases: their names, molar masses and default limits.

docs/channels.md gives the source of every limit.
"""

from dataclasses import dataclass
from typing import NamedTuple


class SetPoints(NamedTuple):
    low: float | None = None
    high: float | None = None
    twa: float | None = None
    stel: float | None = None

    def times(self, factor: float) -> "SetPoints":
        return SetPoints(*(point and float(f"{point * factor:.6g}") for point in self))


FLAMMABLE_PERCENT_LEL = SetPoints(10.0, 20.0)
_SMOG_PPM = 0.02


@dataclass(frozen=True)
class Gas:
    key: str
    """The formula in lower case, unless the gas is better known by its name."""
    name: str
    molar_mass: float | None
    """Grams per mole; None for a mixture."""
    limits_ppm: SetPoints | None = None
    lel_percent: float | None = None
    """The lower explosive limit, in per cent by volume."""
    toxic: bool = False
    """It harms far below its explosive limit, so a share of that limit is no safe default."""
    also: str = ""
    """Its other spellings, in lower case and with no space inside any."""
    ambient_ppm: float = 0.0
    """How far traffic, sunshine or air pressure move its reading in ordinary air."""

    @property
    def spellings(self) -> set[str]:
        return {self.key, self.name.replace(" ", ""), *self.also.split()}

    @property
    def dangerous(self) -> bool:
        return bool(self.toxic or self.limits_ppm or self.lel_percent)


def _toxic(
    key: str, name: str, molar_mass: float, *limits_ppm: float, also: str = "", ambient: float = 0.0
) -> Gas:
    limits = SetPoints(*limits_ppm) if limits_ppm else None
    return Gas(key, name, molar_mass, limits, toxic=True, also=also, ambient_ppm=ambient)


def _flammable(key: str, name: str, molar_mass: float, lel_percent: float, also: str = "") -> Gas:
    return Gas(key, name, molar_mass, lel_percent=lel_percent, also=also)


METHANE = _flammable("ch4", "methane", 16.04, 4.4, "ch4d naturalgas cng lng methan metano")
OXYGEN = Gas(
    "o2",
    "oxygen",
    32.00,
    SetPoints(195_000, 235_000),
    also="oxy sauerstoff oxigeno oxygene",
    ambient_ppm=5_000,
)
CARBON_DIOXIDE = _toxic(
    "co2", "carbon dioxide", 44.01, 5_000, 10_000, 5_000, 30_000, also="co2d rco2 kohlendioxid"
)
NITRIC_OXIDE = _toxic(
    "no", "nitric oxide", 30.01, 25, 50, 25, 25, also="nitrogenmonoxide", ambient=_SMOG_PPM
)
# It is reported by mass as if all were NO2.
NITROGEN_OXIDES = Gas("nox", "nitrogen oxides", 46.01, ambient_ppm=_SMOG_PPM)
WATER = Gas("h2o", "water vapour", 18.02, also="water watervapor h20")

GASES = (
    METHANE,
    _flammable("c2h6", "ethane", 30.07, 3.0),
    _flammable("c3h8", "propane", 44.10, 1.7, "lpg glp gpl propan propano"),
    _flammable("c4h10", "butane", 58.12, 1.4, "isobutane butan butano"),
    _flammable("c5h12", "pentane", 72.15, 1.5),
    _flammable("c6h14", "hexane", 86.18, 1.1),
    _flammable("c2h4", "ethylene", 28.05, 2.7, "ethene"),
    _flammable("c3h6", "propylene", 42.08, 2.0, "propene"),
    _flammable("c2h2", "acetylene", 26.04, 2.5, "ethyne"),
    _flammable("h2", "hydrogen", 2.016, 4.0, "wasserstoff hidrogeno hydrogene"),
    _flammable("c2h5oh", "ethanol", 46.07, 3.3, "alcohol etoh"),
    _flammable("c3h6o", "acetone", 58.08, 2.15),
    OXYGEN,
    CARBON_DIOXIDE,
    _toxic("co", "carbon monoxide", 28.01, 35, 70, 35, 200, also="monoxide kohlenmonoxid"),
    _toxic(
        "h2s",
        "hydrogen sulfide",
        34.08,
        10,
        20,
        10,
        15,
        also="hydrogensulphide schwefelwasserstoff",
    ),
    _toxic("nh3", "ammonia", 17.03, 25, 50, 25, 35, also="ammoniak ammoniac amoniaco"),
    _toxic("hcn", "hydrogen cyanide", 27.03, 5, 10, 4, 4, also="cyanide"),
    _toxic("so2", "sulfur dioxide", 64.07, 2, 4, 2, 5, also="sulphurdioxide"),
    _toxic("no2", "nitrogen dioxide", 46.01, 3, 6, 3, 5, ambient=_SMOG_PPM),
    NITRIC_OXIDE,
    _toxic("cl2", "chlorine", 70.90, 0.5, 1, 0.5, 1),
    _toxic("clo2", "chlorine dioxide", 67.45, 0.1, 0.2, 0.1, 0.3),
    _toxic("hcl", "hydrogen chloride", 36.46, 2.5, 5, 2.5, 2.5),
    _toxic("ph3", "phosphine", 34.00, 0.3, 0.6, 0.3, 1),
    _toxic("o3", "ozone", 48.00, 0.1, 0.2, 0.1, also="ozon ozono", ambient=_SMOG_PPM),
    _toxic("hcho", "formaldehyde", 30.03, also="ch2o h2co formaldehyd"),
    _toxic("c6h6", "benzene", 78.11),
    _toxic("c7h8", "toluene", 92.14),
    _toxic("ch3oh", "methanol", 32.04),
    _toxic("c2h4o", "ethylene oxide", 44.05, also="eto"),
    _toxic("hf", "hydrogen fluoride", 20.01),
    _toxic("hbr", "hydrogen bromide", 80.91),
    _toxic("h2se", "hydrogen selenide", 80.98),
    _toxic("h2o2", "hydrogen peroxide", 34.01),
    _toxic("ash3", "arsine", 77.95),
    _toxic("sih4", "silane", 32.12),
    _toxic("cocl2", "phosgene", 98.92),
    _toxic("ch3sh", "methyl mercaptan", 48.11, also="mercaptan methanethiol"),
    NITROGEN_OXIDES,
    Gas("n2o", "nitrous oxide", 44.01),
    Gas("sf6", "sulfur hexafluoride", 146.06, also="sulphurhexafluoride"),
    WATER,
)
BY_SPELLING = {spelling: gas for gas in GASES for spelling in gas.spellings}
