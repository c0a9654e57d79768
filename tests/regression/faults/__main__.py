"""Seeds each fault in turn, and exits 1 unless the gate fails every one of them."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.regression.faults.catalogue import FAULTS, SAMPLE

import hermes_belay
from belay_regression.gate import GatePlan, run_gate
from belay_regression.gate.twin import make_twin
from belay_regression.hermes import Hermes

# It passes whenever the shared gateway has booted, so the verdict is not owed to a broken boot.
_BOOTED = "traffic/only_known_slack_methods_are_called"


def _arguments():
    parser = argparse.ArgumentParser(prog="nox -s faults --", description=__doc__)
    parser.add_argument("names", nargs="*", help="seed only the faults whose names contain one of these")
    parser.add_argument(
        "--python", required=True, help="the interpreter of a sound Hermes, which is only read"
    )
    parser.add_argument("--sample", action="store_true", help="seed only a few")
    parser.add_argument("--whole", action="store_true", help="run the whole gate, not one scenario a fault")
    return parser.parse_args()


def _is_caught(fault, build, *, whole):
    plugin = Path(hermes_belay.__file__).parent
    with fault.seeded(build.root):
        verdict = run_gate(
            GatePlan(build.python, plugin=plugin, only=() if whole else (fault.caught_by, _BOOTED))
        )
    booted = any(result.name == _BOOTED and result.candidate.passed for result in verdict.scenarios)
    caught = booted and not verdict.passed
    print(f"{'caught' if caught else 'MISSED' if booted else 'NO BOOT'}: {fault.name}", flush=True)
    for result in verdict.blocking[:3]:
        errors = [line[1:].strip() for line in result.candidate.detail.splitlines() if line.startswith("E ")]
        print(f"    {result.name}: {''.join(errors[:1])[:150]}", flush=True)
    return caught


def main():
    arguments = _arguments()
    sound = Hermes.at(arguments.python)
    wanted = SAMPLE if arguments.sample else arguments.names or [""]
    faults = [f for f in FAULTS if sound.at_least(f.since) and any(name in f.name for name in wanted)]
    with tempfile.TemporaryDirectory(prefix="faults-") as folder:
        build = make_twin(sound, Path(folder))
        caught = sum(_is_caught(fault, build, whole=arguments.whole) for fault in faults)
    print(f"The gate caught {caught} of {len(faults)} faults in Hermes {sound.version}.")
    return 0 if faults and caught == len(faults) else 1


sys.exit(main())
