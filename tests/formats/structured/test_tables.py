"""CSV and TSV, as trainers write them and as people save them."""

import gzip
import math

import pytest

from losslake.errors import LogError, NotALogError

CLEAN = "step,loss,val_loss\n500,2.125,\n1000,1.5,1.75\n1500,0.25,0.5\n"
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "step;loss;val_loss\n500;2,125;\n1.000;1,5;1,75\n1.500;0,25;0,5\n",
    "thousands commas": CLEAN.replace("1000", '"1,000"').replace("1500", '"1,500"'),
    "quoted decimal commas": 'step,loss,val_loss\n500,"2,125",\n1000,"1,5","1,75"\n1500,"0,25","0,5"\n',
    "padded": CLEAN.replace(",", " ,   "),
    "title": "Loss by step, first try\nloss,cross entropy\n\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "units": CLEAN.replace("val_loss\n", "val_loss\n-,nats,nats\n"),
    "blank rows": CLEAN.replace("\n", "\n,,\n\n"),
    "header again": CLEAN.replace("1500", "step,loss,val_loss\n1500"),
    "other header": CLEAN.replace("1500,0.25,0.5", "val_loss,lr,loss,step\n0.5,,0.25,1500"),
    "index": ",step,loss,val_loss\n0,500,2.125,NA\n1,1000,1.5,1.75\n2,1500,0.25,0.5\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "hash": "# " + CLEAN,
    "tensors": CLEAN.replace("2.125", "tensor(2.125, device='cuda:0')"),
    "markdown": "|step|loss|val_loss|\n|---|---|---|\n|500|2.125||\n|1000|1.5|1.75|\n|1500|0.25|0.5|\n",
    "spaces": "step  loss  val_loss\n 500 2.125 -\n1000 1.5 1.75\n1500 0.25 0.5\n",
    "windows": CLEAN.replace("\n", "\r\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("name", ["log.csv", "log.txt"])
def test_any_way_of_saving_gives_the_clean_result(read, name, form):
    told = read(name, SAVED[form])
    assert (told.log.format, told.names, told.messages) == ("csv", {"loss", "val_loss"}, "")
    assert (told.axis("step", "loss"), told.values("loss")) == ([500, 1000, 1500], [2.125, 1.5, 0.25])
    assert (told.axis("step", "val_loss"), told.values("val_loss")) == ([1000, 1500], [1.75, 0.5])


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_long_table_reads_the_same_by_column_and_by_row(read, blank):
    rows = [f"{n},train,  {1 / n!r},{'nan' if n == 7 else n if n % 7 == 0 else ''}\n" for n in range(1, 1001)]
    told = read("log.csv", "Global Step,Phase,Loss,Norm\n" + "".join(rows) + blank)
    assert told.values("Loss", split="train") == [1 / n for n in range(1, 1001)]
    assert told.axis("position", "Norm") == [n + 1 for n in range(7, 1001, 7)]
    assert math.isnan(told.values("Norm")[0])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('epoch,loss\n1,"2,125"\n2,"1,500"\n', "decimal comma or a thousands mark"),
        ("epoch,loss\n1,2,125\n2,1,5\n", "3 cells under 2 names"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(read, table, cause):
    with pytest.raises(LogError, match=cause) as refusal:
        read("log.csv", table)
    assert refusal.value.position == 2


def test_odd_rows_are_reported_and_the_rest_read(read):
    told = read("log.csv", CLEAN + "2000,0.22000,0.2,0.4\n2500,#DIV/0!,0.25\n3000,0.125\n3500,0.06")
    assert told.axis("step", "loss") == [500, 1000, 1500, 3000]
    assert sorted(problem.position for problem in told.log.problems) == [5, 6, 7, 8]


def test_lightning_counts_validation_batches_apart(read):
    table = (
        "epoch,step,train_loss,val_loss_epoch,val_loss_step\n0,49,2,,\n,0,,,3\n,1,,,4\n0,49,,3.5,\n1,99,1,,\n"
    )
    told = read("metrics.csv", table)
    assert (told.log.path, told.axis("step", "val_loss_epoch")) == ("/runs/a", [49])
    assert told.axis("step", "val_loss_step", grain="batch") == [None, None]


def test_a_keras_history_of_one_epoch(read):
    assert read("history.csv", "loss,acc,val_loss\n0.5,0.75,0.25\n").values("val_loss") == [0.25]


def test_a_header_longer_than_the_head(read):
    names = [f"loss of a layer that has a rather long name {n}" for n in range(2000)]
    told = read("log.csv", f"step,{','.join(names)}\n1,{','.join(map(str, range(2000)))}\n")
    assert told.values(names[-1]) == [1999]


def test_quoted_text_may_span_lines_and_a_stray_quote_does_not(read):
    told = read("log.csv", 'step,note,loss\n1,"one,\ntwo",3\n2,5" disk,2\n3,8" disk,1\n')
    assert (told.values("loss"), told.axis("position", "loss")) == ([3, 2, 1], [2, 4, 5])


def test_ultralytics(read):
    rows = "".join(f"{n},{12.5 * n},1.5,0.25,0.01\n" for n in (1, 2, 3))
    told = read("results.csv", "epoch,time,train/box_loss,metrics/mAP50(B),lr/pg0\n" + rows)
    assert told.axis("elapsed", "metrics/mAP50(B)", split="eval") == [12.5, 25, 37.5]


@pytest.mark.parametrize(
    ("name", "cells", "field", "seconds"),
    [
        ("time", ["30.5", "30.25", "31"], "elapsed", [30.5, 60.75, 91.75]),
        ("time", ["30", "30.5", "31"], "elapsed", [30, 60.5, 91.5]),
        ("total_time", ["30", "29", "31"], "elapsed", [30, 59, 90]),
        ("Epoch time (min)", ["2", "3", "4"], "elapsed", [120, 300, 540]),
        ("elapsed", ["0:00:30", "0:01:00", "1:00:00"], "elapsed", [30, 60, 3600]),
        (
            "timestamp",
            ["1900000000000", "1900000001000", "1900000002500"],
            "logged_at",
            [1.9e9, 1.9e9 + 1, 1.9e9 + 2.5],
        ),
        (
            "date",
            ["12/01/2030 00:00", "13/01/2030 00:00", "14/01/2030 00:00"],
            "logged_at",
            [1894406400, 1894492800, 1894579200],
        ),
        ("date", ["01/02/2030 00:00", "01/02/2030 00:01", "01/02/2030 00:02"], "logged_at", None),
    ],
)
def test_clocks(read, name, cells, field, seconds):
    told = read(
        "log.csv", f"epoch,loss,{name}\n" + "".join(f"{n},0.5,{cell}\n" for n, cell in enumerate(cells))
    )
    assert (told.elapsed() if field == "elapsed" else told.axis(field, "loss")) == seconds
    assert ("day or the month" in told.messages) == (seconds is None)


def test_a_column_can_tell_runs_apart(read_all):
    rows = [
        f"{model},{fold},{n},{fold + 1 / n}\n" for n in (1, 2) for model in ("cnn", "mlp") for fold in (1, 2)
    ]
    runs = read_all("log.csv", "model,fold,epoch,loss\n" + "".join(rows))
    assert {run.log.label: run.values("loss") for run in runs} == {
        f"{model},fold={fold}": [fold + 1, fold + 0.5] for model in ("cnn", "mlp") for fold in (1, 2)
    }


def test_a_resume_with_another_rate_stays_one_run(read):
    rows = [f"{n},0.1,{1 / n}\n" for n in (1, 2, 3, 4)] + [f"{n},0.01,{0.9 / n}\n" for n in (3, 4, 5)]
    assert len(read("log.csv", "epoch,lr,loss\n" + "".join(rows)).values("loss")) == 7


def test_a_file_for_each_split(read):
    train, val = (read(f"{split}_log.csv", "epoch,loss\n1,0.5\n2,0.25\n") for split in ("train", "val"))
    assert train.log.key == val.log.key is not None
    assert val.values("loss", split="eval") == read("test_run3.csv", "epoch,loss\n1,0.5\n2,0.25\n").values(
        "loss", split=None
    )


def test_an_average_meters_val_is_no_validation(read):
    assert read("log.csv", "epoch,loss_val,loss_avg\n1,0.5,0.75\n").values(
        "loss_val", metric="loss_val", split=None
    ) == [0.5]


def test_tensorboard_downloads_of_one_run_share_a_key(read):
    table = "Wall time,Step,Value\n1900000000.5,5,0.75\n1900000001.5,10,0.5\n"
    train, val, other = (
        read(f"run-{run}-tag-epoch_loss.csv", table) for run in ("x_train", "x_validation", "y_train")
    )
    assert train.log.key == val.log.key != other.log.key
    assert (val.log.label, val.values("epoch_loss", split="eval")) == ("x", [0.75, 0.5])


def test_a_wandb_download_holds_a_run_for_each_line_of_the_chart(read_all):
    header = ["Step"] + [f"{run} - loss{bound}" for run in ("a - 1", "b") for bound in ("", "__MIN", "__MAX")]
    rows = [header, ["0", *"333", *"444"], ["1", *"222", "", "", ""]]
    first, second = read_all("export.csv", "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows))
    assert (first.log.label, first.names, first.values("loss")) == ("a - 1", {"loss"}, [3, 2])
    assert (second.log.label, second.axis("step", "loss")) == ("b", [0])


@pytest.mark.parametrize(
    ("name", "table", "metric"),
    [
        ("history.csv", "loss,accuracy,val_loss\n3,0.1,4\n2,0.2,3\n1,0.3,2\n", "loss"),
        ("progress.csv", "iteration,spin,charge\n1,3,0\n2,2,0\n3,1,0\n", "spin"),
        ("scalars.csv", "tag,step,value\nloss,1,3\nloss,2,2\nloss,3,1\nacc,1,0\n", "loss"),
        ("learn_error.tsv", "iter\tLogloss\n0\t3\n1\t2\n2\t1\n", "Logloss"),
        ("train_loss.csv", "3\n2\n1\n", "train_loss"),
    ],
)
def test_other_tables_of_metrics(read, name, table, metric):
    assert read(name, table).values(metric) == [3, 2, 1]


@pytest.mark.parametrize(
    "table",
    [
        "model,test_loss,test_acc\ncnn,0.5,0.75\nmlp,0.75,0.5\n",
        "lr,batch_size,epochs,val_loss\n0.1,8,10,0.5\n0.01,8,10,0.25\n0.1,16,10,0.75\n",
        "model,epoch,val_loss\na,17,1\nb,4,2\nc,9,1\nd,3,2\ne,30,1\nf,11,2\n",
        "step,type,amount\n1,PAYMENT,9.5\n1,DEBIT,3.5\n2,DEBIT,1.5\n",
        "day,steps,calories\n1,9000,2000\n2,4000,1800\n3,7000,1900\n",
        "iteration,loss,params\n1,0.5,depth 2\n2,0.75,depth 3\n3,0.25,depth 4\n",
        "epoch,loss\n",
    ],
)
def test_trials_and_data_are_no_runs(read, table):
    with pytest.raises(NotALogError):
        read("table.csv", table)
