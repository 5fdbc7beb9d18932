"""Turn W&B's config and summary into params."""

from collections.abc import Container
from typing import Any

from losslake.formats.huggingface import CLOSING_SUMMARY
from losslake.formats.model import Log
from losslake.formats.tracks import add_settings


def add_config(config: dict[Any, Any], log: Log) -> None:
    add_settings(log, {name: value for name, value in config.items() if name != "_wandb"})
    size = log.params.get("model/num_parameters")
    if isinstance(size, int) and 0 < size < 1 << 62:
        log.parameters = size


def add_summary(summary: dict[str, Any], log: Log, logged: Container[str] = ()) -> None:
    """Closing figures, as `summary.<name>`. Those in `logged` only repeat a curve's last point."""
    figures = _figures(summary, "", logged)
    if "total_flos" in figures:  # Hugging Face's keep the names that they have in its other logs
        add_settings(log, {name: figures.pop(name) for name in CLOSING_SUMMARY if name in figures})
    add_settings(log, figures, "summary.")


def _figures(summary: dict[str, Any], prefix: str, logged: Container[str]) -> dict[str, Any]:
    """Without W&B's own entries, histograms and media."""
    kept = {}
    for name, value in summary.items():
        if name.startswith("_") or value is None or prefix + name in logged:
            continue
        if not isinstance(value, dict):
            kept[name] = value
        elif "_type" not in value:
            kept[name] = _figures(value, f"{prefix}{name}.", logged)
    return kept
