"""The shape families. To add one, see docs/extending/shape-family.md."""

from pkgutil import resolve_name

from leadline_services.catalogue import SHAPE_FAMILIES
from leadline_services.geometry.families.interface import Family

FAMILIES: dict[str, Family] = {name: resolve_name(f"{__name__}.{path}")() for name, path in SHAPE_FAMILIES.items()}
