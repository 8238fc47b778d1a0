"""Tiny made-up corpora in the public layouts."""

import json

TALKS = {
    "sad": ["My old cat died, and I miss her", "Oh no, I'm sorry. How old?", "I miss my cat a lot"],
    "proud": ['My "shy son won the school chess cup', "Congratulations!", "He practised all year"],
    "afraid": ["I heard someone at the door at night", "Try to stay calm", "I'm still scared"],
}
TRAIN = {
    "sad": ["My sister Quillon lost her old cat and I miss it", "I'm sorry. Are you ok?", "Better"],
    "proud": ["My daughter won the school swimming cup", "That is great!", "I'm so happy"],
    "afraid": ["A stranger knocked at my door at night", "You should lock it", "I did"],
}
LAST = "I understand, that is a lot"


def write(folder):
    dialogues, support = folder / "empatheticdialogues", folder / "esconv"
    dialogues.mkdir(), support.mkdir()
    for split, talks in (("test", TALKS), ("train", TRAIN)):
        rows = ["conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags"]
        rows += [
            f"{split}:{emotion},{n},{emotion},HIDDEN,,{line.replace(',', '_comma_')},,,extra"
            for emotion, lines in talks.items()
            for n, line in enumerate([*lines, LAST], start=1)
        ]
        (dialogues / f"{split}.csv").write_text("\n".join(rows))
    lines = ["Hello", *(line for talk in TALKS.values() for line in (*talk, LAST))]
    turns = [{"speaker": "usr" if n % 2 else "sys", "text": text} for n, text in enumerate(lines)]
    (support / "test.txt").write_text(json.dumps({"dialog": turns}) + "\n")
    return folder
