"""One small training, printed in many styles, must give the same curves."""

import pytest

from support import points, read_text

EPOCHS, BATCHES, LOGGED = 4, 50, (10, 20, 30, 40, 50)


def batch_loss(epoch, batch):
    return round(3 / (epoch + batch / 50) + (batch * 7 % 11) / 100 + 0.0001, 4)


def epoch_loss(epoch):
    return round(2.9 / epoch + 0.0203, 4)


def held_out_loss(epoch):
    return round(3.1 / epoch + 0.1507, 4)


def printed(heading, per_batch, per_epoch):
    """`e` is the epoch, `b` the batch and `s` the step. `l`, `t` and `v` are the three losses."""
    lines = []
    for e in range(1, EPOCHS + 1):
        known = {"e": e, "t": epoch_loss(e), "v": held_out_loss(e), "a": 0.5 + e / 11, "s": e * BATCHES}
        lines += [heading.format(**known)] if heading else []
        for b in LOGGED if per_batch else ():
            step = {"b": b, "s": (e - 1) * BATCHES + b, "l": batch_loss(e, b), "p": 2 * b}
            lines.append(per_batch.format(**known | step))
        lines += [per_epoch.format(**known)] if per_epoch else []
    return "\n".join(lines) + "\n"


ALL_BATCHES = [batch_loss(e, b) for e in range(1, EPOCHS + 1) for b in LOGGED]
ALL_STEPS = [(e - 1) * BATCHES + b for e in range(1, EPOCHS + 1) for b in LOGGED]
HELD_OUT = [held_out_loss(e) for e in range(1, EPOCHS + 1)]


def values(frames, split="train", metric="loss"):
    return [value for _, value in points(frames, metric, split)]


BY_BATCH = {
    "colons": ("", "Epoch: {e}, Batch: {b}, Loss: {l}", "Epoch: {e}, Val Loss: {v}"),
    "equals": ("", "epoch={e} step={s} loss={l} lr=1e-3", "epoch={e} val_loss={v}"),
    "spaces": ("", "epoch {e} iter {b} loss {l} acc {a:.2f}", "valid loss {v}"),
    "padded": ("", "step {s:6d} | loss {l:9.4f}", "step {s:6d} | val loss {v:9.4f}"),
    "brackets": ("", "Epoch [{e}/4], Step [{b}/50], Loss: {l}", "Validation Loss: {v}"),
    "unnamed pair": ("", "[{e}, {b:5d}] loss: {l}", "validation loss: {v}"),
    "unnamed brackets": ("", "[{e}/4][{b}/50]\tLoss: {l}", "[{e}/4] Dev loss: {v}"),
    "bare step": ("", "{s} loss {l}", "{s} val_loss {v}"),
    "joined": ("", "Epoch{e} Batch{b} loss{l}", "Epoch{e} valLoss:{v}"),
    "counter last": (
        "Epoch {e}\n-----",
        "loss: {l}  [{b:3d}/ 50]",
        "Validation:\n acc: {a:.2f}, Avg loss: {v}",
    ),
    "word after": ("", "| epoch {e} | {b}/ 50 batches | ms/batch 3.25 | loss {l}", "| end | valid loss {v}"),
    "sentence": ("", "Cost after iteration {s}: {l}", "Validation cost after iteration {s}: {v}"),
    "after steps": ("", "Loss after {s} steps: {l}", "The loss on the validation set is {v}"),
    "loss at": ("", "Loss at {s}: {l}", "Val loss at {s}: {v}"),
    "aside counter": ("", "Train loss (step {s}): {l}", "Eval loss (step {s}): {v}"),
    "dashes": ("", "Epoch {e} - Batch {b} - Loss - {l}", "Epoch {e} - Val Loss - {v}"),
    "tensor": (
        "",
        "step {s} loss tensor({l}, device='cuda:0', grad_fn=<MeanBackward0>)",
        "val loss tensor([{v}])",
    ),
    "tensorflow": (
        "",
        "step {s}: loss = tf.Tensor({l}, shape=(), dtype=float32)",
        "eval loss = np.float32({v})",
    ),
    "dict": ("", "{{'step': {s}, 'train/loss': {l}}} sent", "{{'step': {s}, 'val': {{'loss': {v}}}}} sent"),
    "logger": (
        "",
        "2031-03-04 09:0{e}:{b},125 - test - INFO - train.py:88 - step {s} loss {l}",
        "2031-03-04 09:0{e}:55,125 - test - INFO - train.py:99 - [dev] loss {v}",
    ),
    "loguru": (
        "",
        "| INFO     | __main__:fit:58 - step={s} loss={l}",
        "| INFO     | __main__:fit:71 - val={v}",
    ),
    "glog": (
        "",
        "I0304 09:0{e}:{b}.125000  4242 run.cc:12] Iteration {s}, loss = {l}",
        "Validation loss = {v}",
    ),
    "rank": ("", "[rank0]: [my_test_3] step {s} loss {l}", "[rank0]: [my_test_3] step {s} eval loss {v}"),
    "chinese": ("", "第{e}轮，第{b}批，损失：{l}", "验证集上的损失为{v}，准确率：{a:.2%}"),
    "one field a line": ("", "step: {s}\nloss: {l}\nlr: 0.01", "val loss: {v}"),
    "boxed": ("", "------\n| entropy | 0.5 |\n| loss    | {l} |\n| step    | {s} |\n------", "val loss: {v}"),
    "summary": ("", "Epoch {e} [{b}/50] loss {l}", "Epoch {e} done: train loss {t}, val loss {v}"),
    "echo": (
        "",
        "epoch {e} batch {b} loss {l}",
        "val_loss: {v}\nval_loss improved from 9.75 to {v}\nBest model so far: epoch 1, val_loss: 3.2507",
    ),
    "estimate": ("", "it {s}: loss {l} (avg {t}) 12.5 it/s", "it {s}: val {v}, best val 1.25"),
    "warning after": ("", "iter {s} loss={l}/usr/lib/site/mod.py:12: UserWarning: slow", "val loss={v}"),
    "components": ("", "iter {s} cls_loss: 0.25 box_loss: {t} total_loss: {l}", "val total_loss: {v}"),
    "time cost": ("", "epoch: {e}, batch_id: {b}, batch_cost: 0.25 sec, loss: {l}", "[Eval] loss: {v}"),
    "timm": (
        "",
        "Train: {e} [{b:4d}/50 ({p:3d}%)]  Loss: {l} ({t})  Time: 0.250s,  512.00/s  (0.250s,  512.00/s)  "
        "LR: 1.000e-03  Data: 0.010 (0.012)",
        "Eval: [   0/7]  Time: 0.500 (0.500)  Loss:  4.5000 (4.5000)  Acc@1: 10.000 (10.000)\n"
        "Eval: [   7/7]  Time: 0.100 (0.200)  Loss:  1.2500 ({v})  Acc@1: 30.000 (20.500)",
    ),
    "metric logger": (
        "",
        "Epoch: [{e}]  [{b:2d}/50]  eta: 0:00:{b}  lr: 0.000100  loss: {l} ({t})  loss_ce: 0.5000 (0.6000)  "
        "time: 0.2500  data: 0.0100  max mem: 900",
        "Epoch: [{e}] Total time: 0:00:13 (0.2600 s / it)\nAveraged stats: lr: 0.000100  loss: 0.7500 ({t})\n"
        "Val:  [0/5]  eta: 0:00:01  loss: 4.5000 (4.5000)\nVal:  [4/5]  eta: 0:00:00  loss: 1.2500 (2.7500)\n"
        "* Acc@1 20.500 Acc@5 50.250 loss {v}",
    ),
    "mmengine": (
        "",
        "03/04 09:0{e}:{b} - mmengine - INFO - Epoch(train) [{e}][{b}/50]  base_lr: 1.0000e-03 "
        "lr: 1.0000e-03  eta: 0:01:00  time: 0.2500  memory: 900  loss: {l}  decode.loss_ce: 0.5000",
        "03/04 09:0{e}:55 - mmengine - INFO - Epoch(val) [{e}][5/9]    eta: 0:00:01  time: 0.1000\n"
        "03/04 09:0{e}:56 - mmengine - INFO - Epoch(val) [{e}][9/9]    loss: {v}  accuracy/top1: {a:.4f}",
    ),
    "same line": ("", "step {s}, loss {l}, acc 0.5", "\nEvaluation:\nstep {s}, loss {v}, acc 0.75\n"),
    "step inside": ("", "Train loss {s} {l} Grad Norm 1.5 2.5s/it", "Validation loss {s}:  {v}"),
    "two lists": ("", "step {s} (loss, acc) = ({l}, 0.5)", "Valid loss, acc: {v}, {a:.2f}"),
    "darknet": ("", " {s}: {l}, {t} avg loss, 0.001000 rate, 3.25 seconds, {s}0 images", "val loss {v}"),
    "heading": ("Training...", "Epoch {e} batch {b}/50 loss {l}", "Evaluating...\nloss: {v} acc: {a:.2f}"),
}


@pytest.mark.parametrize("style", BY_BATCH)
def test_a_loop_that_prints_batches(tmp_path, style):
    frames = read_text(tmp_path, "job.out", printed(*BY_BATCH[style]))
    assert points(frames) == list(zip(ALL_STEPS, ALL_BATCHES, strict=True))
    assert points(frames, split="eval") == list(zip((50, 100, 150, 200), HELD_OUT, strict=True))
    assert frames["superseded"].is_empty()


BY_EPOCH = {
    "one line": ("", "Epoch {e}/4 - Train Loss: {t}, Train Acc: {a:.1%}, Val Loss: {v}"),
    "governed": ("", "epoch {e}: train acc {a:.2f}, loss {t} | dev acc {a:.2f}, loss {v}"),
    "phases": ("Epoch {e}/4\n----------", "train Loss: {t} Acc: {a:.4f}\nval Loss: {v} Acc: {a:.4f}"),
    "split last": ("", "epoch {e} loss {t} [train]\nepoch {e} loss {v} [val]"),
    "suffixes": ("", "Epoch: {e:04d} loss_train: {t} loss_val: {v} time: 0.0125s"),
    "slashes": ("", "Epoch {e} train/val loss: {t}/{v}"),
    "topic": ("", "Epoch {e} Loss -> train: {t}, valid: {v}"),
    "one letter": ("", "Epoch {e}: t_loss {t} v_loss {v}"),
    "best first": ("", "Epoch {e}, best_acc: 0.75, loss: {t}, val_loss: {v}"),
    "same statement": ("Epoch {e}", "Training\nloss: {t}\nValidation\nloss: {v}"),
    "dots": ("", "Epoch: {e}/4.. Training Loss: {t}.. Val. Loss: {v}.."),
    "keras verbose 2": ("Epoch {e}/4", " - 3s - loss: {t} - acc: {a:.4f} - val_loss: {v}"),
    "fastai": ("", "{e}         {t}    {v}    {a:.4f}    00:0{e}"),
    "piped table": ("", "|   {e}   |   {t}   |   {v}   |"),
    "catboost": ("", "{e}:\tlearn: {t}\tvalid: {v}\tbest: {v} ({e})\ttotal: {e}0ms\tremaining: 1.5s"),
    "xgboost": ("", "[{e}]\ttrain-logloss:{t}\teval-logloss:{v}"),
    "lightgbm": ("", "[{e}]\ttraining's binary_logloss: {t}\tvalid_1's binary_logloss: {v}"),
}
HEADERS = {
    "fastai": "Fitting.\nepoch     train_loss  valid_loss  accuracy  time\n",
    "piped table": "Fitting.\n| Epoch | Train Loss | Val Loss |\n|-------+------------+----------|\n",
}


@pytest.mark.parametrize("style", BY_EPOCH)
def test_a_loop_that_prints_epochs(tmp_path, style):
    heading, per_epoch = BY_EPOCH[style]
    frames = read_text(tmp_path, "job.out", HEADERS.get(style, "") + printed(heading, "", per_epoch))
    assert points(frames) == [(e, epoch_loss(e)) for e in range(1, EPOCHS + 1)]
    assert points(frames, split="eval") == list(enumerate(HELD_OUT, 1))


BARS = {
    "tqdm": ("", "Epoch {e}: {p:3d}%|███▌  | {b}/50 [00:0{e}<00:01,  9.50it/s, loss={l}]", "val loss {v}"),
    "tqdm in ascii": (
        "Epoch {e}",
        "{p:3d}%|##5   | {b}/50 [00:0{e}<00:01,  1.25s/batch, loss={l}]",
        "val loss {v}",
    ),
    "tqdm title": ("", "epoch {e} loss {l}: {p:3d}%|██  | {b}/50 [00:0{e}<00:01,  9.50it/s]", "val loss {v}"),
    "tqdm twice": (
        "Epoch {e}/4",
        "{p:3d}%|██  | {b}/50 [00:0{e}<00:01,  9.50it/s, loss={l}]",
        " 50%|█ | 4/8 [00:01<00:01,  4.00it/s, loss=7.25]\n100%|██| 8/8 [00:02<00:00,  4.00it/s, loss={v}]",
    ),
    "keras 2": (
        "Epoch {e}/4",
        "{b:3d}/50 [=====>......] - ETA: 1s - loss: {l}",
        " 50/50 [============] - 3s 60ms/step - loss: {l} - val_loss: {v}",
    ),
    "keras callback": (
        "Epoch {e}/4",
        "{b:3d}/50 [=====>......] - ETA: 1s - loss: {l}",
        " 50/50 [===========>] - ETA: 0s - loss: 0.1250Epoch 0000{e}: val_loss improved from inf to {v}\n"
        " 50/50 [============] - 3s - loss: {l} - val_loss: {v}",
    ),
    "keras 3": (
        "Epoch {e}/4",
        "{b:3d}/50 ━━━━━━━━━━━━━━━━━━━━ 1s 60ms/step - loss: {l}",
        " 50/50 ━━━━━━━━━━━━━━━━━━━━ 3s 60ms/step - loss: {l} - val_loss: {v}",
    ),
    "lightning": (
        "",
        "Epoch {e}: {p:3d}%|██  | {b}/50 [00:0{e}<00:01,  9.50it/s, v_num=3, train_loss={l}]",
        "Epoch {e}: 100%|████| 50/50 [00:0{e}<00:00,  9.50it/s, v_num=3, train_loss={l}, val_loss={v}]\n"
        "Epoch {e}:   0%|    | 0/50 [00:00<?, ?it/s, v_num=3, train_loss={l}, val_loss={v}]",
    ),
    "rich": ("", "Epoch {e}/4 ━━━━━━╸━━━ {b}/50 0:00:0{e} • 0:00:01 9.50it/s loss: {l}", "val loss {v}"),
}


@pytest.mark.parametrize(
    ("style", "redraw"), [*((style, "\r") for style in BARS), ("keras 2", "\n"), ("keras 2", "\b" * 9)]
)
def test_a_bars_final_state_is_its_point(tmp_path, style, redraw):
    heading, state, closing = BARS[style]
    text = ""
    for e in range(1, EPOCHS + 1):
        known = {"e": e, "v": held_out_loss(e), "l": batch_loss(e, 50)}
        states = [state.format(**known | {"b": b, "p": 2 * b, "l": batch_loss(e, b)}) for b in LOGGED]
        text += f"{heading.format(**known)}\n{redraw.join([states[0], *states, closing.format(**known)])}\n"
    frames = read_text(tmp_path, "job.out", text)
    assert points(frames) == [(50 * e, batch_loss(e, 50)) for e in range(1, EPOCHS + 1)]
    assert points(frames, split="eval") == list(zip((50, 100, 150, 200), HELD_OUT, strict=True))
    running = [(step, value) for step, value in zip(ALL_STEPS, ALL_BATCHES, strict=True) if step % 50]
    assert points(frames, "loss_running") == running


@pytest.mark.parametrize("style", ["tqdm", "keras 2"])
def test_a_bar_that_lost_its_carriage_returns(tmp_path, style):
    heading, state, _ = BARS[style]
    lines = (
        f"{heading.format(e=e)}\n"
        + "".join(state.format(e=e, b=b, p=2 * b, l=batch_loss(e, b)) for b in LOGGED)
        for e in range(1, EPOCHS + 1)
    )
    frames = read_text(tmp_path, "job.out", "\n".join(lines) + "\n")
    assert values(frames) == [batch_loss(e, 50) for e in range(1, EPOCHS + 1)]


def test_records_printed_without_line_ends(tmp_path):
    text = printed("", "step {s} loss {l}, ", "").replace("\n", "") + "\n"
    assert values(read_text(tmp_path, "job.out", text)) == ALL_BATCHES


def test_a_summary_is_kept_apart_from_the_batches(tmp_path):
    text = printed("", "Epoch {e} [{b}/50] loss {l} acc 0.25", "Epoch {e} loss {t} acc {a:.2f}")
    frames = read_text(tmp_path, "job.out", text)
    assert points(frames, "loss_epoch") == [(50 * e, epoch_loss(e)) for e in range(1, EPOCHS + 1)]
    assert frames["metrics"].filter(raw_name="acc")["metric"].unique().to_list() == ["accuracy"]


def test_the_batches_of_an_evaluation_are_no_evaluations(tmp_path):
    frames = read_text(tmp_path, "job.out", printed(*BY_BATCH["metric logger"]))
    assert values(frames, "eval", "loss_batch") == [4.5, 1.25] * EPOCHS
    assert values(frames, "eval", "Acc@1") == [20.5] * EPOCHS
    assert values(frames, metric="loss_running")[0] == epoch_loss(1)


@pytest.mark.parametrize(
    "line",
    [
        "Epoch {e}: Scheduler setting learning rate to 0.0{e}.",
        "Learning rate changed to 0.0{e}",
        "LR: [0.0{e}]",
    ],
)
def test_a_learning_rate_on_a_line_of_its_own(tmp_path, line):
    frames = read_text(tmp_path, "job.out", printed(line, "", "epoch {e} loss {t}"))
    assert values(frames, metric="lr") == [0.01, 0.02, 0.03, 0.04]


def test_a_line_that_sometimes_says_more_is_one_curve(tmp_path):
    text = "".join(
        f"iter {s} loss {1 / s:.4f}" + (f" | saving state, iter: {s}\n" if s % 4 == 0 else "\n")
        for s in range(1, 13)
    )
    assert [step for step, _ in points(read_text(tmp_path, "job.out", text))] == list(range(1, 13))
