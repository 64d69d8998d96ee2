"""What candidates have said in shadow, for those who only read it."""

from monitoring.views.shadow import ShadowView
from workers.runtime import Runtime
from workers.tuning.book import open_book


async def follow_shadow(runtime: Runtime) -> ShadowView:
    """For `Runtime.shared`."""
    view = ShadowView((await runtime.shared(open_book)).history.erased)
    await runtime.follow(view)
    return view
