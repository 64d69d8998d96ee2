from benchmarks.chaos import Cluster, CoinModel, run_chaos
from tests.support.site import Site


async def test_the_promise_holds_through_faults(tmp_path, bootstrap):
    """The kills lose input if acks are not ordered, and the frozen judge's late proposals need the ledger."""
    faults = [("kill", "judge"), ("delete_views", "ledger"), ("freeze", "judge"), ("kill", "critic"), ("kill", "judge")]
    async with CoinModel(seed=1).serving() as model, Site(tmp_path, bootstrap, model.url) as site:
        result = await run_chaos(site, model, Cluster(site, model, seed=1), 2000, faults)

    assert (result.decided, result.lost) == (2000, 0)
    assert (result.conflicting_decisions, result.conflicting_verdicts, result.served_without_passes) == (0, 0, 0)
    assert result.unexplained_exits == []
