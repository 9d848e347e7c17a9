import json

import pytest
from django.core.management import CommandError, call_command

WIDE = "item,ann,bo\n1,yes,yes\n2,no,no\n3,yes,no\n4,no,no\n"
KAPPA = 0.466667


@pytest.fixture
def agreement(tmp_path, capsys):
    def run(content, *options):
        path = tmp_path / "ratings.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        call_command("agreement", str(path), "--json", *options)
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        WIDE.replace(",", "\t").encode("utf-16"),
        ("Première passe;;\n;;\n" + WIDE.replace(",", ";")).replace("\n", "\r\n").encode("cp1252"),
        "ann,bo\nYes ,yes\nNO,no\n\nyes,No\nno,no",
        ",ann,bo\n0,1.0,1\n1,2.0,2\n2,1.0,2\n3,2.0,2\n4,NA,\n",
        "Label,Coder,Unit ID,note\nyes,ann,a,\nyes,Bo,A,x\nno,ann,b\n"
        "no,bo,b\nyes,ann,c\nno,bo,c\nno,ann,d\nno,bo,d\n,bo,e",
        "\n".join(
            json.dumps(dict(zip(("id", "ann", "bo"), line.split(","), strict=True))) for line in WIDE.split()[1:]
        ),
    ],
)
def test_the_same_ratings_saved_in_other_ways(agreement, content):
    found = agreement(content)
    assert (found["items"], found["raters"]) == (4, 2)
    assert (found["fleiss_kappa"]["value"], found["cohen_kappa"]["value"]) == pytest.approx((KAPPA, 0.5), abs=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("item,ann\n1,yes\n", "agreement needs two"),
        (WIDE + "4,no,yes\n", "more than once"),
        (WIDE + "5,no,yes,no\n", "Line 6 has 4 cells"),
        (WIDE + '5,"no,yes\n', "quote"),
        ("ann,bo\nyes,yes\nno,no\nChecked on Monday\n", "Line 4 holds only"),
        ("item,rater,label\n1,ann,yes\n#N/A,bo,no\n", "Line 3 has a label, but no item"),
        ("1,2\n2,2\n1,1\n", "Add a header row"),
        ("ann,bo,note\nyes,no,hard\nno,no,easy\n", "“note”.*--raters"),
        (b"PK\x03\x04\x00\x00\x01", "Save it as CSV"),
    ],
)
def test_an_unclear_file_gets_a_message_that_names_the_cause(agreement, content, message):
    with pytest.raises(CommandError, match=message):
        agreement(content)


def test_raters_can_be_named_and_an_undefined_figure_is_null_with_its_reason(agreement):
    found = agreement("ann,bo,note\nyes,yes,hard\nyes,yes,easy\n", "--raters", "Ann,bo")
    assert found["fleiss_kappa"] is None and "one category" in found["undefined"]["fleiss_kappa"]
