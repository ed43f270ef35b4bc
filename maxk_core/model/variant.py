"""What is done to a model before it is looked at."""

from dataclasses import dataclass, fields

from maxk_core.model.weights import Model


@dataclass(frozen=True)
class Variant:
    """Its fields are settings of the same names, so links, flags and pins follow from them."""

    scale: float | None = None  # overrides the attention scale
    sigma: float = 0.0
    seed: int = 0

    def of(self, model: Model) -> Model:
        if self.scale is not None:
            model = model.with_scale(self.scale)
        return model.with_noise(self.sigma, self.seed) if self.sigma else model

    def described(self) -> list[str]:
        """What differs from the model as it was loaded."""
        scale = [] if self.scale is None else [f"attention scale set to {self.scale:g}"]
        return scale + [f"noise σ = {self.sigma:g}, seed {self.seed}"] * bool(self.sigma)


VARIANT = tuple(field.name for field in fields(Variant))
