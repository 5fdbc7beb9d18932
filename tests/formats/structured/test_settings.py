"""Settings files become params, within limits and without running anything."""

import pytest

from losslake.errors import LogError, NotALogError


def test_yaml(read):
    text = "base: &base\n  lr: 1e-4\n  amp: true\nhead:\n  <<: *base\n  lr: 0.5\n"
    text += "sizes: [8, 16]\nid: '007'\nseed: 42"
    log = read("hparams.yaml", text).log
    assert not log.blocks
    assert log.params == {
        "base.lr": 1e-4,
        "base.amp": True,
        "head.lr": 0.5,
        "head.amp": True,
        "sizes": "[8, 16]",
        "id": "007",
        "seed": 42,
    }


def test_python_tags_are_read_as_data(read, tmp_path):
    text = "args: !!python/object:argparse.Namespace\n  depth: 3\n"
    text += f"out: !!python/object/apply:os.mkdir [{tmp_path}/made]\n"
    assert read("hparams.yaml", text).log.params == {"args.depth": 3, "out": f'["{tmp_path}/made"]'}
    assert not (tmp_path / "made").exists()


def test_no_break_spaces_in_yaml_from_a_web_page(read):
    log = read("opt.yaml", "lr:\xa00.5\nnet:\n\xa0\xa0name:\xa0 a\xa0b\n").log
    assert (log.params, log.problems) == ({"lr": 0.5, "net.name": "a\xa0b"}, [])


def test_yaml_that_is_broken_from_its_first_key_says_so(read):
    told = read("opt.yaml", "lr:0.5\nseed: 1\n")
    assert "the YAML is broken" in told.messages
    assert told.log.problems[0].position == 2


def test_broken_yaml_gives_what_came_before(read):
    log = read("opt.yaml", "lr: 0.5\nseed: 1\nname: [a\nrest: }\n").log
    assert (log.params, log.problems[0].position) == ({"lr": 0.5, "seed": 1}, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "aliases"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]\n", "aliases"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)), "nested"),
        ("a: " + "[" * 300 + "]" * 300, "nested"),
        ("".join(f"k{n}: 1\n" for n in range(20_001)), "20,000 settings"),
    ],
    ids=["many aliases", "long aliases", "deep aliases", "deep", "many"],
)
def test_yaml_past_a_limit_is_refused(read, text, cause):
    with pytest.raises(LogError, match=cause):
        read("config.yaml", text)


def test_an_alias_loop_ends(read):
    assert read("config.yaml", "a: &a\n  b: *a\n").log.params == {"a.b": None}


@pytest.mark.parametrize(
    ("name", "content", "params"),
    [
        (
            "checkpoint-5/config.json",
            {"architectures": ["Tiny"], "id2label": {"0": "a"}},
            {"model.architectures": '["Tiny"]'},
        ),
        ("adapter_config.json", {"r": 8}, {"adapter.r": 8}),
        (
            "all_results.json",
            {"epoch": 2.0, "eval_loss": 0.5, "total_flos": 0.0},
            {"epoch": 2.0, "eval_loss": 0.5},
        ),
        (".hydra/config.yaml", "model:\n  depth: 2\n", {"model.depth": 2}),
        ("tiny.json", {"lr": 0.5, "batch_size": 8}, {"lr": 0.5, "batch_size": 8}),
    ],
)
def test_settings_belong_to_the_runs_folder(read, name, content, params):
    log = read(name, content).log
    assert (log.path, log.params, log.blocks) == ("/runs/a", params, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tokenizer_config.json", {"model_max_length": 512}),
        ("model.safetensors.index.json", {"weight_map": {"loss.weight": "a"}}),
        ("package.json", {"name": "plots", "scripts": {"train": "node step.js"}}),
        ("environment.yml", "name: train\ndependencies: [numpy]\n"),
    ],
)
def test_other_files_are_not_settings(read, name, content):
    with pytest.raises(NotALogError):
        read(name, content)
