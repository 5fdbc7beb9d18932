import json

import pytest

import losslake
from losslake.masking import mask_param, mask_text
from support import loop_lines, table, trainer_state, write

SECRET = "x7Qp" * 9


@pytest.mark.parametrize(
    "name",
    ["hub_token", "args.use_auth_token", "WANDB_API_KEY", "aws_secret_access_key", "dbPassword", "token"],
)
def test_a_credential_is_masked_by_its_name(name):
    assert mask_param(name, "plain words") == "***"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_tokens", 4096),
        ("eos_token", "</s>"),
        ("pad_token_id", 0),
        ("tokenizer", "gpt2"),
        ("num_experts_per_token", 2),
        ("sort_key", "length"),
        ("hub_token", None),
        ("use_auth_token", False),
        ("revision", "0123456789abcdef0123456789abcdef01234567"),
    ],
)
def test_other_settings_are_left_alone(name, value):
    assert mask_param(name, value) == value


@pytest.mark.parametrize(
    "line",
    [
        f"401 for hf_{SECRET}",
        f"python train.py --hub_token {SECRET} --lr 1",
        f"export OPENAI_API_KEY={SECRET}",
        f'{{"api_key": "{SECRET}"}}',
        f"postgresql://me:{SECRET}@db.invalid/mlflow",
        f"https://bucket.invalid/model.pt?X-Amz-Expires=60&X-Amz-Signature={SECRET}",
        f"https://blob.invalid/c?sv=1&sig={SECRET}",
        f"Authorization: Bearer {SECRET}",
    ],
)
def test_a_credential_in_a_line_is_masked_and_the_rest_stays(line):
    assert mask_text(line) == line.replace(f"hf_{SECRET}", "***").replace(SECRET, "***")


def test_no_table_holds_a_credential(logs, house):
    best = f"https://bucket.invalid/best?Signature={SECRET}"
    write(logs / "a" / "trainer_state.json", trainer_state([1, 2], best_model_checkpoint=best))
    write(logs / "a" / "args.json", json.dumps({"hub_token": SECRET, "max_tokens": 8, "learning_rate": 0.1}))
    losslake.ingest(logs, house)
    stored = repr([table(house, name) for name in ("params", "events", "problems", "runs")])
    assert SECRET not in stored
    assert {("hub_token", "***"), ("max_tokens", "8")} <= set(table(house, "params", ["name", "value"]))


@pytest.mark.parametrize(
    "config",
    [
        {"wandb": {"key": SECRET}},
        {"api": {"key": SECRET}},
        {"api_keys": [SECRET]},
        {"api_keys": {"openai": SECRET}},
        {"secrets": {"wandb": SECRET}},
        *(
            {name: SECRET}
            for name in ("db_pass", "hf_auth", "comet_key", "PGPASSWORD", "hf_token_write", "passphrase")
        ),
        {"repo": f"https://{SECRET}@example.org/a.git"},
        {"setup": f"wandb login {SECRET}"},
        {"args": ["--api_key", SECRET]},
        {"command": "train.py --password correcthorse"},
    ],
    ids=lambda config: json.dumps(config).replace(SECRET, "S"),
)
def test_credentials_are_masked(logs, house, config):
    write(logs / "train.log", loop_lines(range(1, 30)))
    write(logs / "config.json", json.dumps({"learning_rate": 0.1, "batch_size": 8, "epochs": 3} | config))
    losslake.ingest(logs, house)
    text = str(table(house, "params"))
    assert "learning_rate" in text
    assert SECRET not in text
    assert "correcthorse" not in text
