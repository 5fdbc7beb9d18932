"""GPT-NeoX."""

from losslake.formats.text.printed import Printed
from losslake.formats.trainers.declare import Line, Trainer, count_tokens
from losslake.formats.trainers.megatron import METRICS, WORDINGS, finish_common


def _finish(printed: Printed) -> None:
    finish_common(printed)
    log = printed.log
    log.samples_per_step, length = printed.number("train_batch_size"), printed.number("seq_length")
    if log.samples_per_step and length:
        log.tokens_per_step = log.samples_per_step * length
        count_tokens(log, "derived", "tokens", "steps x train_batch_size x seq_length")
    else:
        log.token_note = "train_batch_size and seq_length are in the argument dump, which this file lacks"
    log.parameters = printed.stated(rb"> total params: ([\d,]+)")


_HEAD = {r"^[^|]*?(iteration #|(?= \|))": r"\1"}

TRAINER = Trainer(
    lines=(
        Line("iteration", r"samples/sec: # \| iteration #/", step="iteration", metrics=METRICS),
        Line("valid", r"validation results at iteration", "eval", "iteration", METRICS, _HEAD),
        Line("closing", "validation results at the end", "eval", None, METRICS, _HEAD, ("valid", "_final")),
        Line("test", "test results at ", "test", "iteration", METRICS, _HEAD),
    ),
    finish=_finish,
    wordings=WORDINGS,
    sample="""\
  seq_length ...................... 256.........................updated
  train_batch_size ................ 16..........................updated
 samples/sec: 32.000 | iteration        5/      10 | elapsed time per iteration (ms): 500.0 | learning \
rate: 1.000E-04 | approx flops per GPU: 1.5TFLOPS | lm_loss: 9.250000E+00 | number of nan iterations:   0 |
 samples/sec: 64.000 | iteration       10/      10 | elapsed time per iteration (ms): 250.0 | learning \
rate: 2.000E-04 | approx flops per GPU: 3.0TFLOPS | lm_loss: 8.500000E+00 | number of nan iterations:   0 |
 validation results at iteration 10 | lm_loss value: 8.250000E+00 | lm_loss_ppl value: 3.827626E+03 |
 validation results at the end of training for val data | lm_loss value: 8.375000E+00 |
 test results at the end of training for test data | lm_loss value: 8.625000E+00 |
""",
)
