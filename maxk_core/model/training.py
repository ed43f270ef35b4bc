"""Training from scratch. Torch is imported only when training starts."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.arrays import Ints
from maxk_core.model.inputs import KINDS, Distinct, Repeats, check_kind
from maxk_core.model.weights import MATRICES, Model, shapes
from maxk_core.running import ticks
from maxk_core.running.threads import one_torch_thread

MAX_STEPS = 1_000_000
BATCH = 128
HELD_OUT = 1024
LEARNING_RATE = 1e-3
INIT_VARIANCE = 0.64  # divided by d
_STEPS_PER_TICK = 20  # between reports of progress


@dataclass(frozen=True)
class Recipe:
    k: int = 10
    n: int = 64
    d: int = 32
    steps: int = 2000
    seed: int = 0
    inputs: str = Distinct.name
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        limits.check_shape(k=self.k, n=self.n, d=self.d)
        limits.whole("The number of steps", self.steps, 0, MAX_STEPS)
        limits.check_seed(self.seed)
        check_kind(self.inputs)
        for name in "k", "n", "d", "steps", "seed":
            object.__setattr__(self, name, int(getattr(self, name)))

    def __str__(self) -> str:
        optimiser = "AdamW" if self.weight_decay else "Adam"
        return f"{self.steps:,} steps of {optimiser} from seed {self.seed}"


def published_recipe(k: int, seed: int = 0) -> Recipe:
    """How Gross et al. (2024) trained the models whose accuracy they prove."""
    return Recipe(k, n=64, d=32, steps=3000, seed=seed, inputs=Repeats.name, weight_decay=0.01)


@dataclass(frozen=True)
class Snapshot:
    """The model after `step` updates. Loss and soft accuracy are on one fixed held-out batch."""

    step: int
    loss: float
    accuracy: float
    stderr: float  # of the accuracy
    model: Model


def snapshot_steps(steps: int) -> set[int]:
    """The steps that get a snapshot: the last, and others that lie 15% apart.

    Every run has the same schedule, so that a stopped run is the same as a shorter one.
    """
    return {round(10 * 1.15**i) for i in range(100)} | {steps}


class Training:
    """AdamW on the last position's cross-entropy. A run that was stopped can carry on."""

    def __init__(self, recipe: Recipe) -> None:
        import torch

        k, n, d = recipe.k, recipe.n, recipe.d
        self.recipe = recipe
        self._step = 0
        self._last_shown = -1  # the step of the last snapshot
        self._scale = d**-0.5
        self._inputs = KINDS[recipe.inputs](n, k)
        self._rng = np.random.default_rng(recipe.seed)
        deviation = (INIT_VARIANCE / d) ** 0.5
        self._weights = [
            torch.tensor(self._rng.normal(0, deviation, shape)).float().requires_grad_()
            for shape in shapes(n, k, d, d).values()
        ]
        self._held_out = self._inputs.sample(self._rng, HELD_OUT)
        self._optimiser = torch.optim.AdamW(
            self._weights, lr=LEARNING_RATE, weight_decay=recipe.weight_decay
        )

    def _losses(self, inputs: Ints) -> Any:
        """(S, k) tokens -> (S,) cross-entropies of the maximum, at the last position."""
        import torch

        E, P, Q, K, V, O, U = self._weights  # noqa: E741
        tokens = torch.from_numpy(inputs)
        residual = torch.nn.functional.embedding(tokens, E) + P
        query = residual[:, -1] @ Q @ K.T
        scores = (residual * query[:, None]).sum(-1) * self._scale
        attended = (scores.softmax(-1)[..., None] * residual).sum(1)
        logits = (residual[:, -1] + attended @ V @ O) @ U
        return torch.nn.functional.cross_entropy(logits, tokens.amax(1), reduction="none")

    def _snapshot(self) -> Snapshot:
        recipe, step = self.recipe, self._step
        loss = self._losses(self._held_out).detach()
        arrays: dict[str, Any] = {
            name: w.detach().numpy() for name, w in zip(MATRICES, self._weights, strict=True)
        }
        model = Model(
            **arrays,
            attn_scale=self._scale,
            name=f"k{recipe.k}-n{recipe.n}-d{recipe.d}-steps{step}.npz",
            metadata={"recipe": {**asdict(recipe), "steps": step}},
            source=f"trained for {step:,} steps from seed {recipe.seed}",
            scale_source="1/√d_head, as in training",
            input_kind=recipe.inputs,
            inputs_stated=True,
        )
        correct = (-loss).exp()
        return Snapshot(
            step=step,
            loss=loss.mean().item(),
            accuracy=correct.mean().item(),
            stderr=correct.std().item() / HELD_OUT**0.5,
            model=model,
        )

    def _advance(self, to_step: int) -> None:
        while self._step < to_step:
            self._optimiser.zero_grad()
            self._losses(self._inputs.sample(self._rng, BATCH)).mean().backward()
            self._optimiser.step()
            self._step += 1
            if self._step % _STEPS_PER_TICK == 0:
                ticks.tick(self._step / self.recipe.steps)

    def model_at(self, step: int) -> Model:
        """Train on to this step, which must not have been passed."""
        with one_torch_thread():
            self._advance(step)
            return self._snapshot().model

    def snapshots(self) -> Iterator[Snapshot]:
        """Those that have not been given yet. Stop iterating to stop training."""
        with one_torch_thread():  # the matrices are tiny, and one thread repeats exactly
            for step in sorted({0, *snapshot_steps(self.recipe.steps)}):
                if self._last_shown < step <= self.recipe.steps:
                    self._advance(step)
                    self._last_shown = step
                    yield self._snapshot()


def snapshots(recipe: Recipe) -> Iterator[Snapshot]:
    return Training(recipe).snapshots()


def train(
    k: int = 10,
    n: int = 64,
    d: int = 32,
    steps: int = 2000,
    seed: int = 0,
    *,
    inputs: str = Distinct.name,
    on_checkpoint: Callable[[Model], object] | None = None,
) -> Model:
    """Train a model from scratch. `on_checkpoint` gets it at steps that lie ever further apart."""
    for snapshot in snapshots(Recipe(k, n, d, steps, seed, inputs)):
        if on_checkpoint:
            on_checkpoint(snapshot.model)
    return snapshot.model
