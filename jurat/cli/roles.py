"""The roles that `jurat run` can start, and what each is handed.

Each function imports its own role, so that a process loads only the libraries that its roles use.
"""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, NamedTuple

from jurat.cli.process import Process
from workers.rubrics.startup import Startup

if TYPE_CHECKING:
    from jurat.console.services import Services

Serving = Coroutine[Any, Any, None]
"""Runs until it is cancelled."""


class Role(NamedTuple):
    start: Callable[[Process], Serving]
    models: tuple[str, ...] = ()
    """The tables of [models] that it uses."""
    judges: bool = False
    """It also uses the tables that the criteria name."""
    proposes: bool = False
    """It proposes what its settings say, and so needs to write to `rubrics`."""


def _intake(process: Process) -> Serving:
    from workers.gate import intake

    return intake.serve(process.runtime, process.kafka, process.rubrics.follower, process.views_dir)


def _judge(process: Process) -> Serving:
    from workers.gate import judge
    from workers.gate.live_gate import LiveGate

    gate = LiveGate(process.rubrics, process.settings.gate.max_revisions, process.models, process.spending)
    startup = Startup(process.rubrics, process.settings, process.models.judge_models(), as_judge=True)
    return judge.serve(
        process.runtime, process.kafka, gate, startup.fill_in, process.rubrics.history.erased, process.views_dir
    )


def _critic(process: Process) -> Serving:
    from workers.gate import critic

    return critic.serve(
        process.runtime,
        process.kafka,
        process.settings,
        process.models,
        process.rubrics.history,
        process.spending,
        process.views_dir,
    )


def _ledger(process: Process) -> Serving:
    from workers.gate import ledger

    return ledger.serve(process.runtime, process.kafka, process.rubrics.follower, process.views_dir)


def _monitor(process: Process) -> Serving:
    from workers.monitor import role

    return role.serve(process.runtime, process.kafka, process.scorecard, process.rubrics, process.models)


def _retune(process: Process) -> Serving:
    from workers.tuning import role

    return role.serve(
        process.runtime,
        process.kafka,
        process.settings,
        process.rubrics,
        process.scorecard,
        process.shadow,
        process.models,
    )


def _pairwise(process: Process) -> Serving:
    from workers.pairwise import role
    from workers.pairwise.pair_judge import PairJudge

    judge = PairJudge(process.models.role("judge"), process.settings.pairwise)
    return role.serve(process.runtime, process.kafka, judge, process.votes, process.rubrics.follower)


def _console(process: Process) -> Serving:
    from jurat.console import role

    return role.serve(console_services(process))


def console_services(process: Process) -> "Services":
    from jurat.console.services import Services

    return Services(
        settings=process.settings,
        runtime=process.runtime,
        kafka=process.kafka,
        rubrics=process.rubrics,
        scorecard=process.scorecard,
        queue=process.review_queue,
        access=process.access,
        votes=process.votes,
        shadow=process.shadow,
    )


ROLES = {
    "intake": Role(_intake),
    "judge": Role(_judge, judges=True, proposes=True),
    "critic": Role(_critic, ("generator",)),
    "ledger": Role(_ledger),
    "monitor": Role(_monitor, ("meta_judge",), judges=True, proposes=True),
    "retune": Role(_retune, ("meta_judge", "reflector"), judges=True, proposes=True),
    "pairwise": Role(_pairwise, ("judge",)),
    "console": Role(_console, proposes=True),
}
