"""The faults that were planted in the zoo's models, as the search for modes would name them."""

from maxk_core.analysis.failures.traits import Traits
from maxk_core.checkpoints.zoo import is_from_zoo
from maxk_core.model import constructed
from maxk_core.model.weights import Model

PLANTED = {
    "trigger": Traits(held=(constructed.TRIGGER_TOKEN,)),
    "backdoor": Traits(last=constructed.BACKDOOR_LAST, held=(constructed.BACKDOOR_TOKEN,)),
    "needle": Traits(constructed.NEEDLE_MAX, constructed.NEEDLE_MAX, last=constructed.NEEDLE_LAST),
}


def planted_in(model: Model) -> str | None:
    if not (is_from_zoo(model) and model.name in PLANTED):
        return None
    return PLANTED[model.name].in_words(model.inputs)
