"""The kinds of test. A new one is a module here and a line in this list."""

from lims.standards.procedures import (
    bending_modulus,
    bending_strength,
    compression_parallel,
    compression_perpendicular,
    density,
    hardness,
    impact,
    moisture,
    shear,
    shrinkage,
    tension,
)

PROCEDURES = {
    procedure.key: procedure
    for procedure in (
        moisture.PROCEDURE,
        density.PROCEDURE,
        shrinkage.PROCEDURE,
        compression_parallel.PROCEDURE,
        compression_perpendicular.PROCEDURE,
        bending_strength.PROCEDURE,
        bending_modulus.PROCEDURE,
        shear.PROCEDURE,
        tension.PROCEDURE,
        impact.PROCEDURE,
        hardness.PROCEDURE,
    )
}
PROPERTIES = {key: each for procedure in PROCEDURES.values() for key, each in procedure.properties.items()}
PURPOSES = {procedure.purpose.key: procedure.purpose for procedure in PROCEDURES.values()}
