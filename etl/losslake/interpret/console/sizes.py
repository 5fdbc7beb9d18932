"""Read the model's size and the tokens of a step from what a job prints above its first record."""

import re

from losslake.formats.model import Log
from losslake.formats.text.kinds import Kind
from losslake.formats.text.printed import Printed
from losslake.vocabulary import MULTIPLES

_VALUE = r"\W{1,6}(\d[\d,]*(?:\.\d+)?) ?([KMB]\b|million|billion)?(?![\d.]*\d|\w)"
_PARAMETERS = re.compile(
    r"(?i)(?<![a-z_])(?<!trainable )(?:(?:number|num|no\.?|#)[ _](?:of[ _])?(?:model[ _]|total[ _])?|"
    r"(?:total|model|all|n)[ _](?:model[ _])?)param(?:eter)?s" + _VALUE
)
_TOKENS_A_STEP = re.compile(
    r"(?i)(?<![a-z_])(?:(?:train_|global_|total_)batch_tokens|tokens[ _](?:per|/)[ _](?:step|iter\w*|update))"
    + _VALUE
)
_BATCH = re.compile(r"(?i)total[ _]batch[ _]size" + _VALUE)
_ALL_TOKENS = re.compile(r"(?i)total (?:number of )?(?:training )?tokens" + _VALUE)
_MOST_BYTES = 1 << 18


def read_sizes(printed: Printed, lead: Kind, log: Log) -> None:
    text = printed.shapes.text
    end = int(text.offsets[lead.lines[0]])
    head = text.data[max(end - _MOST_BYTES, 0) : end].decode(errors="replace")
    if log.parameters is None and "aram" in head:
        # Several sizes are those of several networks, and a small one lacks the unit that its label has.
        sizes = set(_numbers(_PARAMETERS, head))
        log.parameters = sizes.pop() if len(sizes) == 1 and min(sizes) >= 1000 else None
    if log.token_basis or "oken" not in head or "step" not in lead.marks:
        return
    # A batch size counts tokens only if the planned steps of it make up the stated tokens.
    totals = _numbers(_ALL_TOKENS, head)
    batches = [size for size in _numbers(_BATCH, head) if size * (log.planned_steps or 0) in totals]
    if stated := _numbers(_TOKENS_A_STEP, head) or batches:
        log.tokens_per_step, log.token_basis, log.token_unit = stated[-1], "derived", "tokens"
        log.token_note = f"steps x the {stated[-1]:,.0f} tokens a step that the log states"
        # A step that an evaluation shares, ahead of training, counts the updates made before it.
        is_first = not any(kind.lines[0] < lead.lines[0] for kind in printed.kinds if kind.has_outcome)
        log.token_step_offset = int(is_first and lead.marks["step"][0] == 0 and lead.trains)


def _numbers(pattern: re.Pattern[str], text: str) -> list[float]:
    found = (
        round(float(number.replace(",", "")) * MULTIPLES.get(unit[:1].lower(), 1), 3)
        for number, unit in pattern.findall(text)
    )
    return [each for each in found if 0 < each < 1e15]
