"""What `Model.quantized` reports."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class WeightReport:
    """What became of one weight."""

    name: str
    size: int  # in elements
    format: str  # "int4", "int8", "float16" or, if it was left as it is, the dtype that it has
    activations: str  # how what it multiplies becomes 8-bit: "calibrated", "on the fly", "in blocks", or "" if not


@dataclass(frozen=True)
class QuantizeReport:
    """A quantised model beside its source."""

    weights: tuple[WeightReport, ...]
    source_ms: float  # the median time of a run; 0 if the source cannot run on made-up inputs
    quantized_ms: float
    errors: dict[str, float]  # each output's relative L2 distance from the source's, over the calibration data

    def __str__(self) -> str:
        formats = Counter(weight.format for weight in self.weights)
        lines = ["weights: " + ", ".join(f"{count} in {name}" for name, count in sorted(formats.items()))]
        if self.source_ms:
            lines.append(f"speed: {self.source_ms:.3f} ms -> {self.quantized_ms:.3f} ms a run")
        lines += [f"error of {name}: {error:.2%}" for name, error in self.errors.items()]
        return "\n".join(lines)
