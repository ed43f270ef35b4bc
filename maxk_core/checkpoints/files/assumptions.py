"""The note on what the weights alone cannot show, and no setting was seen to state."""

from maxk_core.checkpoints.files import config, special_tokens
from maxk_core.checkpoints.files.config import Configs
from maxk_core.checkpoints.files.contents import plain
from maxk_core.checkpoints.files.selection import Found

# What other libraries call TransformerLens's n_ctx: the most tokens that an input can have.
_CONTEXT_SIZES = (
    "max_seq_len",
    "max_seq_length",
    "max_len",
    "max_length",
    "block_size",
    "context_length",
    "n_positions",
    "max_position_embeddings",
)


def assumptions(configs: Configs, found: Found, *, k: int, n: int) -> list[str]:
    stated = {key for settings in configs.values() for key in settings}
    # By key alone, and with the values of None that `configs` leaves out.
    entries = {name.rpartition(".")[2]: plain(value) for name, value in found.entries.items()}
    states_length = not stated.isdisjoint([*config.LENGTHS, "n_ctx"]) or any(
        config.as_count(entries.get(key)) == k for key in _CONTEXT_SIZES
    )
    states_norm = "normalization_type" in entries or not stated.isdisjoint(
        [*config.NORMS, "attn_only"]
    )
    states_tokens = (
        "d_vocab" in stated
        or special_tokens.states_vocabulary(found, n)
        or bool(special_tokens.warnings(found, n, k))
    )

    assumed = []
    if not states_length:
        assumed.append(f"inputs have k={k} tokens, one for each row of P")
    if stated.isdisjoint(config.HEADS):
        assumed.append("there is one head")
    if not states_tokens:
        assumed.append(f"the tokens are the numbers 0 to {n - 1}, with no special tokens")
    if not states_norm:
        assumed.append("there is no LayerNorm without weights")
    if not assumed:
        return []

    # A config may state any of these under a name of its own, so the note never says it does not.
    if stated - {"attn_scale"} or states_length or states_norm or states_tokens:
        lead = "Beyond the settings that were recognised,"
    else:
        lead = "No config was recognised, so"
    return [f"{lead} it is assumed that {'; '.join(assumed)}."]
