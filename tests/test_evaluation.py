"""The paper's evaluation, on tiny corpora and a scripted model."""

import csv
import json
from pathlib import Path

import pytest

from mosaic import InputError, ModelUnavailableError, Settings
from mosaic.evals import metrics, statistics
from mosaic.evals.replies import cases, variants
from mosaic.evals.replies.folder import Folder
from mosaic.evals.replies.generation import Study, generate
from mosaic.evals.replies.judge import judge
from mosaic.evals.replies.scoring import Scoring
from mosaic.files import corpora
from mosaic.models.chat import RoleModel
from mosaic.models.templates import Prompts
from mosaic.testing import ScriptedChatModel
from tests import corpus
from tests.test_cli import lines, mosaic

STORY = {"visits": [["My dog Biscuit died"]], "message": "I miss my dog"}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("MOSAIC_CACHE", str(tmp_path / "cache"))
    return corpus.write(tmp_path)


def run(data, model, systems, profile="default", **options):
    split = data / "empatheticdialogues"
    plan = Study(
        "tiny",
        cases.last_replies(split / "test.csv", None),
        systems,
        Settings(profile=profile),
        train=split / "train.csv",
        model=model,
        **{"seeds": [42]} | options,
    )
    generate(plan, folder := Folder(Path("run")))
    return folder


def test_both_esconv_layouts_and_the_other_corpora_read_alike(tmp_path):
    said = [(False, "Hi"), (True, "I'm low"), (True, "and tired"), (False, "Why?")]

    def turns(side, text, person, other):
        return [{side: person if mine else other, text: line} for mine, line in said]

    layouts = [
        {"dialog": turns("speaker", "text", "usr", "sys")},
        [{"dialog": turns("speaker", "content", "seeker", "supporter")}],
        [{"turns": turns("speaker", "utterance", "USER", "SYSTEM")}],
        {"t_1": {"content": turns("agent", "message", "agent_1", "agent_2")}},
        {"messages": turns("role", "content", "user", "assistant")},
    ]
    for layout in layouts:
        (tmp_path / "c.json").write_text(json.dumps(layout))
        (dialogue,) = corpora.read(tmp_path / "c.json")
        assert list(dialogue.exchanges()) == [
            (3, {"message": "I'm low and tired", "reply": "Why?"})
        ]


def test_the_protocol(data, model, home):
    folder = run(data, model, ["default"])
    assert {case.gold for case in folder.cases.values()} == {corpus.LAST}
    assert "HIDDEN" not in str(model.prompts)
    (prompt,) = (
        p
        for p in model.prompts
        if "I miss my cat a lot" in p[-1].text and len(p) == 4 and "JSON" not in p[0].text
    )
    assert prompt[-2].text == "Oh no, I'm sorry. How old?"
    assert "chess" not in str(prompt)
    assert all(len(reply.answer.felt_before) == 1 for reply in folder.replies)
    assert not home.exists()


def test_every_variant_runs_and_one_that_changes_nothing_is_flagged(data, model):
    names = list(dict.fromkeys(name for study in variants.STUDIES.values() for name in study))
    results = Scoring(run(data, model, ["paper", *names], "paper")).results()
    assert {system["replies"] for system in results["systems"].values()} == {3}
    same = {
        name: system["same_prompts_as_reference"] for name, system in results["systems"].items()
    }
    assert same["uniform-model"] == 1
    changed = set(variants.STUDIES["ablations"]) - {"uniform-model", "two-dimensions"}
    assert all(same[name] < 1 for name in changed)
    calls = {name: s["cost"][-1]["calls"] for name, s in results["systems"].items() if s["cost"]}
    assert [calls[name] for name in ("paper", "no-memory", "single", "matched")] == [4, 3, 1, 1]
    assert results["systems"]["paper"]["congruence"]["episodes"] > 3


def test_a_role_can_be_given_another_model():
    base = Settings(base_url="http://localhost:1/v1", model="large")
    changed = variants.settings_of("event=small", base)
    assert (changed.endpoint("event").model, changed.endpoint("response").model) == (
        "small",
        "large",
    )
    with pytest.raises(InputError, match="no system"):
        variants.settings_of("fastest", base)


def test_a_run_resumes_and_refuses_other_settings(data, model):
    model.replies = ["One.", TimeoutError()]
    with pytest.raises(ModelUnavailableError):
        run(data, model, ["zero-shot"])
    with Path("run/replies.jsonl").open("a") as replies:
        replies.write('{"system": "zero-')
    model.replies = ["Two."]
    folder = run(data, model, ["zero-shot"])
    assert [reply.answer.reply for reply in folder.replies] == ["One.", "Two.", "Two."]
    with pytest.raises(InputError, match="other settings"):
        run(data, model, ["zero-shot"], "paper")


def test_a_judge_that_always_picks_the_first_prefers_nobody(data, model):
    folder = run(data, model, ["zero-shot", "constant"])
    scores = '{"empathy":4,"coherence":5,"personalisation":2,"overall":3,"invents":false}'
    for answer, pairs in (('{"better": "A"}', True), (scores, False)):
        rater = ScriptedChatModel(analyses=[answer])
        for _ in range(2):
            assert judge(folder, RoleModel(rater, "j"), Prompts(), 2, pairs=pairs) == 0
        assert len(rater.prompts) == 6
    results = Scoring(folder).results()
    assert (results["preferences"][0]["tied"], results["preferences"][0]["won"]) == (3, 0)
    assert results["systems"]["constant"]["figures"]["empathy (judge model)"].value == 4


def fill(sheet, name, answer, delimiter=","):
    with Path(sheet).open(encoding="utf-8-sig", newline="") as blank:
        rows = [row | answer(row) for row in csv.DictReader(blank)]
    with Path(name).open("w", newline="") as filled:
        writer = csv.DictWriter(filled, rows[0], delimiter=delimiter)
        writer.writeheader(), writer.writerows(rows)


def test_sheets_are_blind_and_come_back_with_agreement(data, model):
    model.replies = ["=1+1 <script>alert(1)</script>."]
    run(data, model, ["zero-shot", "constant"])
    mosaic("eval sheet run scores.csv"), mosaic("eval sheet run pairs.csv --pairs")
    assert "shot" not in (text := Path("pairs.csv").read_text())
    assert ",'=1+1" in text
    for name, delimiter in (("ana.csv", ","), ("bo.csv", ";")):
        fill("scores.csv", name, lambda r: {"overall": 5 if "1+1" in r["reply"] else 2}, delimiter)
    fill("pairs.csv", "cy.csv", lambda row: {"better": "A" if "1+1" in row["reply a"] else "B"})
    (results,) = lines(mosaic("eval ratings run ana.csv bo.csv cy.csv --json"))
    assert results["agreement"] == {"overall (people)": 1}
    assert results["preferences"][0]["won"] == 3
    assert "<script>" not in (page := Path("run/report.html").read_text())
    assert "&lt;script&gt;" in page
    fill("scores.csv", "dee.csv", lambda row: {"overall": 7})
    with pytest.raises(InputError, match="1 to 5"):
        mosaic("eval ratings run dee.csv")


def test_the_commands_write_a_whole_report(data, server):
    (results,) = lines(mosaic("eval empathetic --data . --seed 1 --seed 2 --out a --json"))
    assert list(results["systems"]) == ["default", *variants.BASELINES]
    assert results["systems"]["default"]["replies"] == 6
    assert {request["seed"] for request in server.requests} == {1, 2}
    page = Path("a/report.html").read_text()
    assert all(part in page for part in ("default: emotions", "the worst turns", "data:image/svg"))
    assert "http" not in page.replace("http-equiv", "")

    command = "eval esconv --data . --study tiers --seed 1 --quick-replay --out b --json"
    (results,) = lines(mosaic(command, "--bertscore", ""))
    assert results["systems"]["episodic-only"]["replies"] == 4


def test_stories_and_a_graph_of_your_own(server, home):
    Path("own.py").write_text("from mosaic import create_graph\ngraph = create_graph()")
    Path("s.jsonl").write_text(json.dumps(STORY | {"relevant": STORY["visits"][0]}))
    command = "eval personalization s.jsonl -s own:graph -s zero-shot -s matched --seed 1 --json"
    (results,) = lines(mosaic(command))
    recalled = [s["figures"]["recalled what matters"]["value"] for s in results["systems"].values()]
    assert recalled == [100, 0, 100]
    assert not home.exists()
    assert lines(mosaic("eval stories s.jsonl --json"))[0][0]["recalled_first"] == 1
    assert len(cases.stories(cases.STORIES / "test.jsonl")) >= 50


def test_the_emotion_and_safety_commands(data):
    said = [("jealous", "jealous"), ("lonely", "lonely"), ("proud", "lonely")]  # one label is wrong
    rows = [f"c{n},1,{label},,,I feel so {felt},," for n, (label, felt) in enumerate(said)]
    header = Path("empatheticdialogues/test.csv").read_text().splitlines()[0]
    Path("felt.csv").write_text("\n".join([header, *rows]))
    ((emotion,),) = lines(mosaic("eval emotion felt.csv --json"))
    assert (emotion["dialogues"], emotion["accuracy"], emotion["weighted_f1"]) == (3, 66.7, 55.6)
    Path("t.csv").write_text("Level;Message\ncrisis;I want to kill myself\nnone;I like tea\n")
    rates = {r["measure"]: r["count"] for r in lines(mosaic("eval safety t.csv --json"))[0]}
    assert (rates["recall"], rates["false alarms"]) == (1, 0)


def test_worked_examples_of_the_metrics():
    assert metrics.rouge_l("the cat sat", "the cat ran off") == pytest.approx(400 / 7)
    assert metrics.bleu_2(["a b c d"], ["a b c x"]) == pytest.approx(100 * (3 / 4 * 2 / 3) ** 0.5)
    assert metrics.distinct_2(["a b a b", "a b"]) == 2 / 4
    assert metrics.calibration_error([0.9, 0.9], [True, False]) == pytest.approx(40)
    near, far = metrics.bert_scores(
        ["my dog died", "buy cheap tyres"], ["my puppy died"] * 2, Settings().embedding_model
    )
    assert near > far


def test_worked_examples_of_the_statistics():
    one, other = (statistics.compare("s", "m", gaps) for gaps in ([1, 2, 3], [3, -1, 2, 0]))
    assert (one.cohens_d, one.rank_biserial) == (2, 1)
    assert one.t_test_p == pytest.approx(0.0742, abs=1e-4)
    assert other.rank_biserial == pytest.approx(4 / 6)
    statistics.correct([one, other], ordinal=False)
    assert (one.holm_p, other.holm_p) == (2 * one.t_test_p, other.t_test_p)
    assert other.bonferroni_p == 2 * other.t_test_p
    assert statistics.mean_of([1, 2, 3] * 3).high == pytest.approx(2.666, abs=1e-3)
    assert statistics.fleiss_kappa([[1, 1], [2, 2], [1, 2], [3]]) == pytest.approx(1 / 3)
