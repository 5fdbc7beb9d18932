"""The library in a real Jupyter kernel. The `dev` extra leaves ipywidgets out, as many installs do."""

from jupyter_client import KernelManager

from support import loop_lines, write

CELLS = {
    "len(losslake.ingest('jobs', workers=2).added)": "2",
    "losslake.read('jobs').runs.height": "2",
    "losslake.sql('from run_summary').height": "2",
    "losslake.connect().sql('select count(*) from points').fetchall()": "[(80,)]",
    "losslake.scan('loss_curves').collect().height": "40",
    "len(losslake.check())": "0",
    "losslake.export('runs', 'runs.csv')": "2",
}


def test_every_function_works_in_a_kernel_and_a_plot_shows_as_an_image(logs, tmp_path):
    for seed in range(2):
        write(logs / f"run{seed}" / "train.log", loop_lines(range(1, 21), seed))
    manager = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()

    def run(cell):
        messages = []
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)["content"]
        assert reply["status"] == "ok", (cell, reply.get("evalue"))
        return next((each["content"]["data"] for each in messages if "data" in each["content"]), {})

    try:
        client.start_channels()
        client.wait_for_ready(120)
        run("import losslake")
        assert {cell: run(cell)["text/plain"] for cell in CELLS} == CELLS
        assert run("losslake.plot()")["image/png"].startswith("iVBOR")
        run("losslake.report(output='report.html')")
        assert (tmp_path / "report.html").stat().st_size
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
