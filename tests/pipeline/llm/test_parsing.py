import pytest

from pipeline.judges.llm import family_verdict
from pipeline.judges.verdicts import Finding
from pipeline.llm.answers import Judgement, Pair
from pipeline.llm.calls import Completion
from pipeline.llm.parsing import Unparsed, parse
from pipeline.llm.placeholders import fill

YES = '{"reason": "It {warms} up.", "coherent": true, "shift": "toward_high"}'


@pytest.mark.parametrize(
    "text",
    [
        YES,
        f"```json\n{YES}\n```",
        f'Given {{x}} and {{"a": 1}}: {YES} Done.',
        YES.replace("toward_", "Toward "),
        YES * 2,
    ],
)
def test_the_answer_is_found_among_prose_and_fences(text):
    assert parse(Completion(text), Judgement) == Judgement(reason="It {warms} up.", coherent=True, shift="toward_high")


@pytest.mark.parametrize(
    ("completion", "why"),
    [
        (Completion("No."), "no JSON"),
        (Completion(" "), "no answer"),
        (Completion(YES[:-1]), "no JSON"),
        (Completion('{"a":' * 1500), "no JSON"),
        (Completion('{"coherent": true}'), "shift: Field required"),
        (Completion(YES.replace("toward_high", "sideways")), "In shift"),
        (Completion(YES.replace("warms", "\\u0000")), "null character"),
        (Completion(YES.replace("warms", "\\ud800")), "In reason"),
        (Completion(YES + YES.replace("true", "false")), "differ"),
        (Completion("", thinking=YES, ended=False), "still thinking"),
        (Completion(f"Perhaps {YES}, but wait", ended=False), "token limit"),
    ],
)
def test_a_reply_with_no_one_valid_answer_is_unparsed(completion, why):
    with pytest.raises(Unparsed, match=why):
        parse(completion, Judgement)


def test_a_pair_must_contrast():
    with pytest.raises(Unparsed, match="the same"):
        parse(Completion('{"clause": "At noon,", "high": "I eat.", "low": "i  eat."}'), Pair)


@pytest.mark.parametrize(
    ("answer", "finding", "direction"),
    [
        (Judgement(coherent=True, shift="toward_high"), Finding.SHIFT, 1),
        (Judgement(coherent=True, shift="toward_low"), Finding.SHIFT, -1),
        (Judgement(coherent=True, shift="unsure"), Finding.NO_SHIFT, 0),
        (Judgement(coherent=False, shift="toward_high"), Finding.INCOHERENT, 0),
        (Unparsed("It holds no answer."), Finding.UNPARSED, 0),
    ],
)
def test_unsure_is_a_no_and_unparsed_is_not(answer, finding, direction):
    verdict = family_verdict(answer)
    assert (verdict.finding, verdict.direction) == (finding, direction)


def test_placeholders_are_plain_text():
    template = '{{ a }} {"k": {0}} {a.__class__} {{b}}'
    assert fill(template, {"a": "{{b}} \\1", "b": "two"}) == '{{b}} \\1 {"k": {0}} {a.__class__} two'
