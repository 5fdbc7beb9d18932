"""Plots of one run, and of more runs than a legend can hold."""

import struct
from xml.etree import ElementTree

import pytest

import losslake
from support import loop_lines, write


@pytest.mark.parametrize("count", [1, 32, 33, 200, 1000])
def test_any_number_of_runs_is_drawn_at_an_ordinary_size(logs, house, tmp_path, count):
    for seed in range(count):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 11), seed))
    losslake.ingest(logs, house)
    for metrics in (["loss"], ["loss", "lr"]):
        plot = losslake.plot(metrics, title="A sweep", warehouse=house, output=tmp_path / "plot.svg")
        plot.save(tmp_path / "plot.png")
        svg = ElementTree.parse(tmp_path / "plot.svg").getroot()
        size = [float(svg.get(side)) for side in ("width", "height")]
        assert all(300 < side < 1200 for side in size)
        pixels = struct.unpack(">II", (tmp_path / "plot.png").read_bytes()[16:24])
        assert pixels == pytest.approx([2 * side for side in size], abs=2)
        lines = [each for each in svg.iter() if each.get("stroke-linejoin") == "round"]
        assert len(lines) == count * len(metrics)
        for text in ("".join(svg.itertext()), str(plot)):
            assert "A sweep" in text
            assert (f"{count:,} lines are too many" in text) == (count > 32)
