from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from pipeline.agreement import raters
from pipeline.agreement.coefficients import Level
from pipeline.agreement.files import read_ratings
from pipeline.bootstrap import Estimate
from pipeline.errors import TriadError

MAX_PAIRED_RATERS = 30


def _numbers(estimate: Estimate | None) -> dict[str, float] | None:
    return asdict(estimate) if estimate else None


def _line(name: object, estimate: Estimate | None) -> str:
    interval = f"  [{estimate.low:.3f}, {estimate.high:.3f}]" if estimate and estimate.low is not None else ""
    return f"  {name!s:<36} {f'{estimate.value:.6f}' if estimate else 'undefined'}{interval}"


class Command(TriadCommand):
    help = "Agreement for a table of ratings: long (item, rater, label), or with one column per rater."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--level", choices=get_args(Level), default="nominal", help="of Krippendorff's alpha")
        parser.add_argument("--raters", default="", dest="columns", help="the raters' columns, separated by commas")
        parser.add_argument("--seed", type=int, default=0, help="of the bootstrap")
        self.add_json_argument(parser)

    def handle(self, *, file: Path, level: Level, columns: str, seed: int, as_json: bool, **options: Any) -> None:
        if seed < 0:
            raise TriadError("The seed can't be negative.")
        ratings = read_ratings(file, [name for name in columns.split(",") if name.strip()])
        found = raters.agreement(ratings, level, seed)
        pairs = list(raters.pairs(ratings, seed)) if len(ratings.raters) <= MAX_PAIRED_RATERS else []
        rest = list(raters.against_the_rest(ratings, seed))
        two = len(ratings.raters) == 2
        overall = found.coefficients | {"cohen_kappa": pairs[0].cohen_kappa if two and pairs else None}
        undefined = {name: found.why_undefined for name, estimate in overall.items() if estimate is None}
        if not two:
            undefined["cohen_kappa"] = (
                f"It is for two raters. Each pair's is given, for up to {MAX_PAIRED_RATERS} raters."
            )
        if as_json:
            self.say_json(
                {
                    "items": len(ratings.items),
                    "items_used": found.items,
                    "items_with_one_rating": found.single,
                    "raters": len(ratings.raters),
                    "rater_names": ratings.raters,
                    "level": level,
                    "seed": seed,
                    **{name: _numbers(estimate) for name, estimate in overall.items()},
                    "undefined": undefined,
                    "categories": [
                        {"label": label, "fleiss_kappa": _numbers(each)} for label, each in found.categories.items()
                    ],
                    "confusion": raters.confusion(ratings).tolist(),
                    "pairs": list(map(asdict, pairs)),
                    "against_the_rest": list(map(asdict, rest)),
                }
            )
            return
        titles = raters.NAMES | {"krippendorff_alpha": f"Krippendorff’s alpha ({level})"}
        lines = [
            f"{len(ratings.items):,} items and {len(ratings.raters):,} raters: {', '.join(ratings.raters[:12])}"
            + ("…" if len(ratings.raters) > 12 else "."),
            f"{found.items:,} items have two ratings or more, and {found.single:,} have one. Intervals are 95%.",
            *(
                f"{_line(titles[name], each)} {undefined.get(name, '')}".rstrip()
                for name, each in overall.items()
                if two or name != "cohen_kappa"
            ),
            "Fleiss’ kappa per category",
            *(_line(label, estimate) for label, estimate in found.categories.items()),
        ]
        if not two:
            lines += [
                "Cohen’s kappa",
                *(_line(f"{each.rater} and {each.other or 'the rest'}", each.cohen_kappa) for each in [*rest, *pairs]),
            ]
        self.say("\n".join(lines))
