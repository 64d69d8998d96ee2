"""Starting, following and closing review rounds, and their sheets."""

import asyncio
import io
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from jurat.console.forms import form_of, number
from jurat.console.guard import PERSON
from jurat.console.rendering import page, see
from jurat.console.services import services_of
from jurat.console.sheets import HEADER, read_sheet, sheet_rows
from jurat.files import write_csv
from schemas.errors import BadInput
from workers.review.imports import FATES, Imported
from workers.review.rounds import start_round

routes = web.RouteTableDef()


@routes.get("/rounds")
async def get_rounds(request: web.Request) -> web.Response:
    return await _show(request)


async def _show(request: web.Request, problem: BadInput | None = None) -> web.Response:
    services = services_of(request)
    grants = (await services.access.ready()).grants()
    counts = Counter({fate: number(request.query, fate) or 0 for fate in FATES})
    return await page(
        request,
        "rounds",
        status=400 if problem else 200,
        problem=problem,
        rounds=(await services.queue.refresh()).progress(),
        review=services.settings.review,
        people=len({each.name for each in grants if each.role != "generator"}),
        imported=Imported(counts).summary() if counts.total() else None,
    )


@routes.post("/rounds")
async def post_round(request: web.Request) -> web.Response:
    form, by = await form_of(request), request[PERSON].name
    try:
        await start_round(
            services_of(request).scorecard,
            services_of(request).runtime.now,
            number(form, "size"),
            number(form, "raters"),
            requested_by=by,
        )
    except BadInput as problem:
        return await _show(request, problem)
    return see("/rounds")


@routes.post("/rounds/close")
async def post_close(request: web.Request) -> web.Response:
    queue = await services_of(request).queue.refresh()
    await queue.close((await form_of(request)).get("round", ""), request[PERSON].name)
    return see("/rounds")


@routes.get("/rounds/sheet")
async def get_sheet(request: web.Request) -> web.Response:
    services, round_id, sheet = services_of(request), request.query.get("round", ""), io.StringIO()
    rows = await sheet_rows(await services.queue.refresh(), round_id, services.criteria)
    await asyncio.to_thread(write_csv, sheet, rows, HEADER)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(round_id, safe='')}.csv"}
    return web.Response(text=sheet.getvalue(), content_type="text/csv", headers=headers)


@routes.post("/rounds/sheet")
async def post_sheet(request: web.Request) -> web.Response:
    services, upload = services_of(request), (await request.post()).get("sheet")
    queue, rater = await services.queue.refresh(), (await form_of(request)).get("rater")
    if not isinstance(upload, web.FileField):
        return await _show(request, BadInput("choose the sheet to bring back"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sheet.csv")
        with path.open("wb") as copy:
            shutil.copyfileobj(upload.file, copy)
        try:
            sheet = await asyncio.to_thread(read_sheet, path, queue, services.criteria, rater)
        except BadInput as problem:
            return await _show(request, BadInput(str(problem).replace(str(path), upload.filename)))
    counts = (await sheet.publish(services.scorecard)).counts
    return see("/rounds", **{fate: counts[fate] for fate in FATES})
