"""Handbook constants of the alloys that a job can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Material:
    """Elastic constants, and cutting coefficients typical of a carbide end mill (good to about 25 %)."""

    youngs_modulus_pa: float
    density_kg_m3: float
    poisson_ratio: float
    tangential_pa: float
    normal_pa: float
    process_damping_n_per_m: float


MATERIALS = {
    "Al 7075": Material(71.7e9, 2810, 0.33, 800e6, 240e6, 4e4),
    "Al 7050": Material(71.7e9, 2830, 0.33, 800e6, 240e6, 4e4),
    "Al 6061": Material(68.9e9, 2700, 0.33, 700e6, 220e6, 4e4),
    "Al 6082": Material(70.0e9, 2700, 0.33, 700e6, 220e6, 4e4),
    "Al 2024": Material(73.1e9, 2780, 0.33, 780e6, 240e6, 4e4),
    "Ti-6Al-4V": Material(113.8e9, 4430, 0.342, 1800e6, 600e6, 1.5e5),
    "Inconel 718": Material(200e9, 8190, 0.29, 3000e6, 1300e6, 1.5e5),
    "Steel 1045": Material(205e9, 7850, 0.29, 2000e6, 800e6, 2e5),
    "Steel 4140": Material(205e9, 7850, 0.29, 2200e6, 900e6, 2e5),
    "Stainless 304": Material(193e9, 8000, 0.29, 2300e6, 1000e6, 1.5e5),
    "Stainless 316": Material(193e9, 8000, 0.29, 2300e6, 1000e6, 1.5e5),
    "Stainless 17-4PH": Material(197e9, 7800, 0.27, 2400e6, 1000e6, 1.5e5),
    "Mg AZ31": Material(45e9, 1770, 0.35, 400e6, 130e6, 2e4),
}
