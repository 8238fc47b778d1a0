"""Turns a run's replies and ratings into its results. No chat model is called."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import mean
from typing import Any

from mosaic.evals import metrics, statistics
from mosaic.evals.replies import analyses
from mosaic.evals.replies.analyses import Row
from mosaic.evals.replies.folder import DIMENSIONS, Folder, Reply
from mosaic.evals.statistics import Comparison, Estimate

_WORST = 8
_BEST_EVIDENCE_FIRST = ("people", "model", "judge")
_LABELS = {"people": "people", "model": "model-labelled", "judge": "judge model"}


class Scoring:
    """`scores` has each metric's value for each reply, by the reply's key."""

    def __init__(self, folder: Folder, bert_model: str | None = None) -> None:
        self._folder, self._cases, self._ratings = folder, folder.cases, folder.ratings
        self._systems: dict[str, list[Reply]] = {name: [] for name in folder.config.systems}
        self._replies = {reply.key: reply for reply in folder.replies}
        self.scores: dict[str, dict[str, float]] = defaultdict(dict)
        for reply in self._replies.values():
            self._systems[reply.system].append(reply)
            for metric, value in self._automatic(reply):
                self.scores[metric][reply.key] = value
        self._pairs: dict[str, list[tuple[Reply, Reply]]] = defaultdict(list)
        for ours, other in folder.pairs():
            self._pairs[other.system].append((ours, other))
        self._add_bert_scores(bert_model)
        for (by, name), given in self._given().items():
            if name != "reference_wins":
                scale = 100 if name == "invents" else 1
                self.scores[f"{name} ({_LABELS[by]})"] = {
                    key: scale * mean(values) for key, values in given.items()
                }

    def results(self) -> Row:
        config = self._folder.config
        answered = {name: replies for name, replies in self._systems.items() if replies}
        return {
            "data": config.data,
            "reference": next(iter(config.systems)),
            "systems": {name: self._system(replies) for name, replies in answered.items()},
            "comparisons": self._comparisons(),
            "preferences": list(self._preferences()),
            "agreement": {
                f"{name} ({_LABELS[by]})": kappa
                for (by, name), given in self._given().items()
                if by != "judge"
                and (kappa := statistics.fleiss_kappa(list(given.values()))) is not None
            },
            "config": asdict(config)["systems"],
        }

    def _automatic(self, reply: Reply) -> Iterator[tuple[str, float]]:
        case, text = self._cases[reply.case], reply.answer.reply
        yield "words", len(text.split())
        if case.gold:
            yield "BLEU-2 a reply", metrics.bleu_2([text], [case.gold])
            yield "ROUGE-L", metrics.rouge_l(text, case.gold)
        if case.emotion and (felt := _emotion(reply)):
            yield "emotion accuracy", 100 * (felt == case.emotion)
        if case.relevant is not None:
            name = "recalled what matters" if case.relevant else "left the rest alone"
            yield name, 100 * analyses.recalls_rightly(reply, case)

    def _add_bert_scores(self, model: str | None) -> None:
        """They are slow, so they are kept in the run."""
        kept = self._folder.rows("bertscore", tuple[str, str, float])
        known = {(name, key) for name, key, _ in kept}
        new = [r for r in self._replies.values() if model and (model, r.key) not in known]
        if model and (new := [reply for reply in new if self._cases[reply.case].gold]):
            golds = [str(self._cases[reply.case].gold) for reply in new]
            values = metrics.bert_scores([reply.answer.reply for reply in new], golds, model)
            rows = [(model, reply.key, value) for reply, value in zip(new, values, strict=True)]
            self._folder.add("bertscore", rows)
            kept += rows
        for name, key, value in kept:
            self.scores[f"BERTScore ({name.rpartition('/')[2]})"][key] = value

    def _given(self) -> dict[tuple[str, str], dict[str, list[float]]]:
        """For each kind of rater and each question, what every reply was given."""
        given: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
        for rating in self._ratings:
            for name, value in rating.scores.items():
                given[rating.by, name].setdefault(rating.reply, []).append(value)
        return given

    def _by_dialogue(self, values: Mapping[str, float]) -> list[float]:
        """Turns and seeds of one dialogue are not independent, so each dialogue counts once."""
        grouped = defaultdict(list)
        for key, value in values.items():
            grouped[self._cases[self._replies[key].case].dialogue].append(value)
        return [mean(group) for group in grouped.values()]

    def _system(self, replies: Sequence[Reply]) -> Row:
        seeds = sorted({reply.seed for reply in replies})
        by_seed = {seed: [reply for reply in replies if reply.seed == seed] for seed in seeds}
        figures, per_seed = self._emotion_f1(replies), {}
        for metric, scores in self.scores.items():
            if own := {reply.key: scores[reply.key] for reply in replies if reply.key in scores}:
                figures[metric] = statistics.mean_of(self._by_dialogue(own))
                values = {s: [own[r.key] for r in rs if r.key in own] for s, rs in by_seed.items()}
                per_seed[metric] = {seed: mean(found) for seed, found in values.items() if found}
        if all(self._cases[reply.case].gold for reply in replies):
            golds = [str(self._cases[reply.case].gold) for reply in replies]
            figures["BLEU-2"] = Estimate(metrics.bleu_2([r.answer.reply for r in replies], golds))
        variety = (metrics.distinct_2([r.answer.reply for r in rs]) for rs in by_seed.values())
        figures["Distinct-2"] = Estimate(mean(variety))
        confusion = Counter((self._cases[reply.case].emotion, _emotion(reply)) for reply in replies)
        return {
            "replies": len(replies),
            "dialogues": len({self._cases[reply.case].dialogue for reply in replies}),
            "seeds": seeds,
            "figures": figures,
            "by_seed": per_seed,
            "same_prompts_as_reference": self._same_prompts(replies[0].system),
            "cost": analyses.cost(replies),
            "dimensions": analyses.dimensions(replies, self._best("empathy") or {}),
            "congruence": analyses.congruence(replies),
            "recency": analyses.recency(replies),
            "effect_against_length": self._against_length(replies[0].system),
            "confusion": [[*pair, count] for pair, count in confusion.items() if all(pair)],
            "worst": self._worst(replies),
        }

    def _emotion_f1(self, replies: Sequence[Reply]) -> dict[str, Estimate]:
        grouped = defaultdict(list)
        for reply in replies:
            case = self._cases[reply.case]
            if case.emotion and (read := _emotion(reply)):
                grouped[case.dialogue].append((case.emotion, read))
        dialogues = list(grouped.values())

        def f1(rows: Sequence[int]) -> float:
            pairs = (pair for row in rows for pair in dialogues[row])
            return metrics.weighted_f1(*zip(*pairs, strict=True))

        return {"weighted F1": statistics.bootstrapped(f1, len(dialogues))} if dialogues else {}

    def _leads(self, system: str, scores: Mapping[str, float]) -> dict[str, float]:
        both = (pair for pair in self._pairs[system] if all(r.key in scores for r in pair))
        return {other.key: scores[ours.key] - scores[other.key] for ours, other in both}

    def _comparisons(self) -> list[Comparison]:
        found = []
        for metric, scores in self.scores.items():
            family = [
                statistics.compare(system, metric, self._by_dialogue(leads))
                for system in self._systems
                if (leads := self._leads(system, scores))
            ]
            if family:
                statistics.correct(family, ordinal=metric.startswith(DIMENSIONS))
            found += family
        return found

    def _preferences(self) -> Iterator[Row]:
        for (by, name), given in self._given().items():
            for system in self._systems if name == "reference_wins" else ():
                shares = {k: mean(v) for k, v in given.items() if self._replies[k].system == system}
                if shares:
                    percents = [100 * share for share in self._by_dialogue(shares)]
                    yield {
                        "against": system,
                        "rated by": _LABELS[by],
                        "won": sum(share > 0.5 for share in shares.values()),
                        "tied": sum(share == 0.5 for share in shares.values()),
                        "lost": sum(share < 0.5 for share in shares.values()),
                        "preferred, percent": statistics.mean_of(percents),
                    }

    def _same_prompts(self, system: str) -> float | None:
        """At 1, the variant changed nothing, and any difference in its figures is noise."""
        known = [pair for pair in self._pairs[system] if all(r.answer.prompts for r in pair)]
        return mean(a.answer.prompts == b.answer.prompts for a, b in known) if known else None

    def _best(self, dimension: str) -> dict[str, float] | None:
        names = (f"{dimension} ({_LABELS[by]})" for by in _BEST_EVIDENCE_FIRST)
        return next((self.scores[name] for name in names if name in self.scores), None)

    def _quality(self) -> dict[str, float]:
        """Ratings where there are any, and else the best that can be computed."""
        computed = sorted(name for name in self.scores if name.startswith(("BERT", "ROUGE")))
        if rated := self._best("overall"):
            return rated
        if computed:
            return self.scores[computed[0]]
        return {
            **self.scores.get("recalled what matters", {}),
            **self.scores.get("left the rest alone", {}),
        }

    def _against_length(self, system: str) -> Row | None:
        leads = self._leads(system, self._quality())
        lengths = (self._cases[self._replies[key].case].lines_before for key in leads)
        return analyses.effect_against_length(list(zip(lengths, leads.values(), strict=True)))

    def _worst(self, replies: Sequence[Reply]) -> list[Row]:
        quality = self._quality()
        ranked = sorted((r for r in replies if r.key in quality), key=lambda r: quality[r.key])
        return [
            {
                "conversation": self._cases[reply.case].transcript()[-7:],
                "reply": reply.answer.reply,
                "score": quality[reply.key],
                "went wrong in": analyses.blame(reply, self._cases[reply.case]),
            }
            for reply in ranked[:_WORST]
        ]


def _emotion(reply: Reply) -> Any:
    """What the reply was told that they feel, which is cognition's last word on perception."""
    record = reply.answer.record
    read = record.get("perception", {}).get("primary")
    return record.get("cognition", {}).get("emotion", read)
