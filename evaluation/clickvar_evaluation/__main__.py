"""The evaluation container's entry point."""

import argparse
import sys

from clickvar_contract import ClickvarError
from clickvar_contract.platform import Folders
from clickvar_contract.server import listen
from clickvar_evaluation.evaluator import evaluate
from clickvar_evaluation.metrics import warm_up


def main() -> None:
    parser = argparse.ArgumentParser("python -m clickvar_evaluation", description=__doc__)
    parser.add_argument("--once", action="store_true", help="evaluate and exit, instead of serving")
    if not parser.parse_args().once:
        warm_up()
        listen({"/invoke": lambda: evaluate(Folders.here())})
    try:
        evaluate(Folders.here())
    except (ClickvarError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
