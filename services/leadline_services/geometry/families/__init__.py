"""The shape families. To add one, write a `Family` and give it a line here."""

from leadline_services.geometry.families.interface import Family
from leadline_services.geometry.families.jittered import JitteredNurbs
from leadline_services.geometry.families.radial import RadialProfile
from leadline_services.geometry.families.symmetric import SymmetricNurbs

FAMILIES: dict[str, Family] = {
    "jittered-nurbs": JitteredNurbs(),
    "radial-gp": RadialProfile(),
    "symmetric-nurbs": SymmetricNurbs(),
}
